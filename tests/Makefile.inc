TEST_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/bench -I$(srcdir)/tests

# The stand-ins. -rpath makes libtool build shared libraries that are never installed.
check_LTLIBRARIES = tests/sim/libruntime.la tests/sim/libblas.la
tests_sim_libruntime_la_SOURCES = \
	tests/sim/cudart.c tests/sim/device.c tests/sim/device.h tests/sim/memory.c tests/sim/streams.c
tests_sim_libruntime_la_CPPFLAGS = $(TEST_CPPFLAGS)
tests_sim_libblas_la_SOURCES = tests/sim/cublas.c tests/sim/kernel.c tests/sim/kernel.h
tests_sim_libblas_la_CPPFLAGS = $(TEST_CPPFLAGS)

check_LTLIBRARIES += tests/sim/cuda/libcudart.la tests/sim/cuda/libcublas.la
tests_sim_cuda_libcudart_la_SOURCES =
tests_sim_cuda_libcudart_la_LIBADD = tests/sim/libruntime.la
tests_sim_cuda_libcudart_la_LDFLAGS = -rpath /nowhere -version-info 13
tests_sim_cuda_libcublas_la_SOURCES =
tests_sim_cuda_libcublas_la_LIBADD = tests/sim/libblas.la tests/sim/cuda/libcudart.la
tests_sim_cuda_libcublas_la_LDFLAGS = -rpath /nowhere -version-info 13

check_LTLIBRARIES += tests/sim/cuda12/libcudart.la tests/sim/cuda12/libcublas.la
tests_sim_cuda12_libcudart_la_SOURCES =
tests_sim_cuda12_libcudart_la_LIBADD = tests/sim/libruntime.la
tests_sim_cuda12_libcudart_la_LDFLAGS = -rpath /nowhere -version-info 12
tests_sim_cuda12_libcublas_la_SOURCES =
tests_sim_cuda12_libcublas_la_LIBADD = tests/sim/libblas.la tests/sim/cuda12/libcudart.la
tests_sim_cuda12_libcublas_la_LDFLAGS = -rpath /nowhere -version-info 12

EXTRA_DIST += tests/sim/run tests/cuda_declarations.cpp tests/fixtures tests/programs

if HAVE_CHECK
check_PROGRAMS = tests/unit/unit
tests_unit_unit_SOURCES = \
	tests/unit/faults.c \
	tests/unit/lifting.c \
	tests/unit/limits.c \
	tests/unit/main.c \
	tests/unit/profile.c \
	tests/unit/properties.c \
	tests/unit/settings.c \
	tests/unit/special_values.c \
	tests/unit/strides.c \
	tests/unit/trial.c tests/unit/trial.h
tests_unit_unit_CPPFLAGS = $(TEST_CPPFLAGS)
tests_unit_unit_LDADD = libblaslift.la bench/libworkload.la libcore.la $(CHECK_LIBS)
tests_unit_unit_LDFLAGS = -no-install -export-dynamic

TESTS = tests/unit/unit
LOG_COMPILER = $(srcdir)/tests/sim/run cuda $(EMULATOR)
else
check-local:
	@echo "Skipped the unit tests: install the Check framework and configure again."
endif
