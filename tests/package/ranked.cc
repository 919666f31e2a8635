#include <lazuli/mpi.h>

int main() { return lazuli::mpi::rank(); }
