# The Debian packages, lazuli and lazuli-mpi: `cpack` in the build folder.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME lazuli)
set(CPACK_PACKAGE_CONTACT "The Lazuli project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Lazy tensor compiler for CPUs")
set(CPACK_DEBIAN_MAIN_DESCRIPTION "The lazuli command, the C++ library with its headers, and the small runtime
that exported models link.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENT_RUNTIME_GROUP main)
set(CPACK_COMPONENT_UNSPECIFIED_GROUP main)
set(CPACK_DEBIAN_MAIN_PACKAGE_NAME lazuli)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# What dpkg-shlibdeps misses: the headers include Abseil's, SLEEF is loaded on demand, exporting runs lld, and
# libLLVM is found through a link in LLVM's own folder.
set(CPACK_DEBIAN_MAIN_PACKAGE_DEPENDS
    "libabsl-dev, libsleef-dev, lld-${LLVM_VERSION_MAJOR}, libllvm${LLVM_VERSION_MAJOR}")

# Lazuli::mpi is apart, so that not every user has to install MPI.
set(CPACK_DEBIAN_MPI_DESCRIPTION "Collectives on tensors, for the processes that mpirun starts.")
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "lazuli (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${CMAKE_LIBRARY_OUTPUT_DIRECTORY})
include(CPack)
