# The Debian package: `cpack` in the build folder.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME lazuli)
set(CPACK_PACKAGE_CONTACT "The Lazuli project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Lazy tensor compiler for CPUs")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "The lazuli command, the C++ library with its headers, and the small runtime
that exported models link.")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_STRIP_FILES ON)
# Without Lazuli::mpi, which would make every user install MPI.
set(CPACK_INSTALL_CMAKE_PROJECTS ${PROJECT_BINARY_DIR} Lazuli runtime / ${PROJECT_BINARY_DIR} Lazuli Unspecified /)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
# What dpkg-shlibdeps misses: the headers include Abseil's, SLEEF is loaded on demand, exporting runs lld, and
# libLLVM is found through a link in LLVM's own folder.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libabsl-dev, libsleef-dev, lld-${LLVM_VERSION_MAJOR}, libllvm${LLVM_VERSION_MAJOR}")
include(CPack)
