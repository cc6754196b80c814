# Everything but the exported names, so that unit tests and the benchmark can link its parts.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	src/call/batch.c src/call/batch.h src/call/batches.def \
	src/call/call.c src/call/call.h \
	src/call/check.h \
	src/call/extent.h \
	src/call/flags.h \
	src/call/lapack.c src/call/lapack.def src/call/lapack.h \
	src/call/level2.h \
	src/call/level3.h \
	src/call/native.def \
	src/call/parts.c src/call/parts.h \
	src/call/routine.c src/call/routine.h \
	src/call/routines.def \
	src/call/scalar.h \
	src/call/spellings.def \
	src/call/type.h \
	src/fallback/builtin/builtin.c src/fallback/builtin/builtin.h \
	src/fallback/builtin/columns.h \
	src/fallback/builtin/convert.c src/fallback/builtin/convert.h \
	src/fallback/builtin/element.h \
	src/fallback/builtin/elementwise.h \
	src/fallback/builtin/formats.h \
	src/fallback/builtin/givens.h \
	src/fallback/builtin/instructions.h \
	src/fallback/builtin/level1.h \
	src/fallback/builtin/level2.h \
	src/fallback/builtin/level3.h \
	src/fallback/builtin/packing.h \
	src/fallback/builtin/product.h \
	src/fallback/builtin/semiring.h \
	src/fallback/builtin/strip.h \
	src/fallback/builtin/template.h \
	src/fallback/builtin/triangle.h \
	src/fallback/chosen.c src/fallback/chosen.h \
	src/fallback/cpu.c src/fallback/cpu.h \
	src/fallback/extended/extended.c src/fallback/extended/extended.h \
	src/fallback/extended/gemv.c \
	src/fallback/extended/level1.c \
	src/fallback/extended/products.c \
	src/fallback/extended/tile.c src/fallback/extended/tile.h \
	src/fallback/invoke.c src/fallback/invoke.h \
	src/fallback/lapack.c src/fallback/lapack.h \
	src/fallback/library.c src/fallback/library.h \
	src/fallback/narrow.c src/fallback/narrow.h \
	src/fallback/objects.c src/fallback/objects.h \
	src/fallback/own.c src/fallback/own.h \
	src/fallback/xerbla.c src/fallback/xerbla.h \
	src/loader/compute.c src/loader/compute.h \
	src/loader/cuda.c src/loader/cuda.def src/loader/cuda.h \
	src/loader/cusolver.c \
	src/loader/hip.c src/loader/hip.def src/loader/hip.h \
	src/loader/load.c src/loader/load.h \
	src/loader/rocsolver.c \
	src/loader/solver.h \
	src/loader/table.h \
	src/loader/tensile.c src/loader/tensile.h \
	src/offload/context.c src/offload/context.h \
	src/offload/copying.c src/offload/copying.h \
	src/offload/cost.c src/offload/cost.h \
	src/offload/faulting.c src/offload/faulting.h \
	src/offload/fleet.c src/offload/fleet.h \
	src/offload/gpu.c src/offload/gpu.h \
	src/offload/idle.c src/offload/idle.h \
	src/offload/input.c src/offload/input.h \
	src/offload/lapack/algebra.c src/offload/lapack/algebra.h \
	src/offload/lapack/cost.c src/offload/lapack/cost.h \
	src/offload/lapack/drivers.h \
	src/offload/lapack/factor.c src/offload/lapack/factor.h \
	src/offload/lapack/general.c \
	src/offload/lapack/hermitian.c \
	src/offload/lapack/lift.c src/offload/lapack/lift.h \
	src/offload/lapack/linear.c \
	src/offload/lapack/qr.c \
	src/offload/lapack/svd.c \
	src/offload/lapack/workbench.c src/offload/lapack/workbench.h \
	src/offload/lift.c src/offload/lift.h \
	src/offload/lines.c src/offload/lines.h \
	src/offload/memory.c src/offload/memory.h \
	src/offload/model.c src/offload/model.h \
	src/offload/pinning.c src/offload/pinning.h \
	src/offload/pipeline.c src/offload/pipeline.h \
	src/offload/placement.c src/offload/placement.h \
	src/offload/plan.c src/offload/plan.h \
	src/offload/profile.c src/offload/profile.h \
	src/offload/prospects.c src/offload/prospects.h \
	src/offload/reuse.c src/offload/reuse.h \
	src/offload/route.c src/offload/route.h \
	src/offload/snapshot.c src/offload/snapshot.h \
	src/offload/staging.c src/offload/staging.h \
	src/offload/startup.c src/offload/startup.h \
	src/offload/tiling.c src/offload/tiling.h \
	src/offload/vectors.c src/offload/vectors.h \
	src/offload/watch.c src/offload/watch.h \
	src/report/print.c \
	src/report/reason.c src/report/reason.h \
	src/report/report.c src/report/report.h \
	src/report/tally.h \
	src/support/clock.h \
	src/support/exposure.c src/support/exposure.h \
	src/support/forks.c src/support/forks.h \
	src/support/json.c src/support/json.h \
	src/support/mappings.c src/support/mappings.h \
	src/support/numbers.h \
	src/support/pages.c src/support/pages.h \
	src/support/scratch.c src/support/scratch.h \
	src/support/trust.c src/support/trust.h
libcore_la_LIBADD = libkernels-portable.la libworkers.la -lm

# The threads and what sizes them, which the vector math has too.
noinst_LTLIBRARIES += libworkers.la
libworkers_la_SOURCES = \
	src/support/cores.c src/support/cores.h \
	src/support/message.c src/support/message.h \
	src/support/ranks.c src/support/ranks.h \
	src/support/settings.c src/support/settings.def src/support/settings.h \
	src/support/shield.c src/support/shield.h \
	src/support/threads.c src/support/threads.h \
	src/support/workers.c src/support/workers.h

# The built-in BLAS, once for each instruction set. It is vectorised by hand; GCC's vectoriser would fuse complex
# products in spite of -ffp-contract.
KERNEL_SOURCES = \
	src/fallback/builtin/kernels_f32.c src/fallback/builtin/kernels_f64.c \
	src/fallback/builtin/kernels_c32.c src/fallback/builtin/kernels_c64.c \
	src/fallback/builtin/kernels_convert.c src/fallback/builtin/kernels_widening.c
KERNEL_CFLAGS = $(AM_CFLAGS) -O3 -ffp-contract=off -fno-tree-vectorize -fno-tree-slp-vectorize -fno-math-errno
noinst_LTLIBRARIES += libkernels-portable.la
libkernels_portable_la_SOURCES = $(KERNEL_SOURCES)
libkernels_portable_la_CFLAGS = $(KERNEL_CFLAGS)
if X86_64
noinst_LTLIBRARIES += libkernels-avx2.la libkernels-avx512.la
libcore_la_LIBADD += libkernels-avx2.la libkernels-avx512.la
libkernels_avx2_la_SOURCES = $(KERNEL_SOURCES)
libkernels_avx2_la_CFLAGS = $(KERNEL_CFLAGS) -DKERNEL_SET=avx2 -mavx2 -mfma -mf16c
libkernels_avx512_la_SOURCES = $(KERNEL_SOURCES)
libkernels_avx512_la_CFLAGS = $(KERNEL_CFLAGS) -DKERNEL_SET=avx512 -mavx512f -mavx512dq -mfma
endif

lib_LTLIBRARIES += libblaslift.la
libblaslift_la_SOURCES = \
	src/abi/aarch64.inc src/abi/assembly.inc src/abi/x86_64.inc src/abi/layout.h \
	src/abi/batches.c src/abi/batches.h \
	src/abi/binding.c src/abi/binding.h \
	src/abi/dispatch.c \
	src/abi/enter.S \
	src/abi/entries.S \
	src/abi/exit.c \
	src/abi/frame.c src/abi/frame.h \
	src/abi/sanitizer.c \
	src/native/api.c \
	src/native/device.c \
	src/native/handles.c src/native/handles.h \
	src/native/host.c \
	src/native/message.c \
	src/native/request.c src/native/request.h
libblaslift_la_LIBADD = libcore.la
# It is never unloaded, since its threads and exit handlers may outlive a dlclose.
libblaslift_la_LDFLAGS = -version-info 1:0:1 -no-undefined -Wl,-z,nodelete -Wl,-Bsymbolic-functions

lib_LTLIBRARIES += libblaslift_vm.la
libblaslift_vm_la_SOURCES = src/vm/vm.c
libblaslift_vm_la_CFLAGS = $(AM_CFLAGS) -fopenmp-simd -fno-math-errno
libblaslift_vm_la_LIBADD = libworkers.la -lm
libblaslift_vm_la_LDFLAGS = -version-info 0:0:0 -no-undefined -Wl,-z,nodelete -Wl,-Bsymbolic-functions

# The drop-ins have names of their own, over the one core.
pkglib_LTLIBRARIES = drop-in/libblas.la
drop_in_libblas_la_SOURCES = src/abi/entries.S src/abi/drop_in.c src/abi/exit.c src/support/message.c
drop_in_libblas_la_CPPFLAGS = $(AM_CPPFLAGS) -DBLAS_DROP_IN
drop_in_libblas_la_LIBADD = libblaslift.la
drop_in_libblas_la_LDFLAGS = -version-info 3:0:0 -no-undefined -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN/..'

# The rest of LAPACK comes from OpenBLAS, so the dependency must stay though nothing here calls it.
if HAVE_OPENBLAS
pkglib_LTLIBRARIES += drop-in/liblapack.la
drop_in_liblapack_la_SOURCES = src/abi/entries.S src/abi/exit.c
drop_in_liblapack_la_CPPFLAGS = $(AM_CPPFLAGS) -DLAPACK_DROP_IN
drop_in_liblapack_la_LIBADD = libblaslift.la
drop_in_liblapack_la_LDFLAGS = $(drop_in_libblas_la_LDFLAGS) -Wl,--push-state,--no-as-needed,-l:libopenblas.so.0,--pop-state
endif

# libtool relinks the drop-ins against the installed core.
install_drop_in = install-pkglibLTLIBRARIES
$(install_drop_in): install-libLTLIBRARIES

# The command finds the library by a path from itself, so that the prefix can move.
bin_PROGRAMS = blaslift
blaslift_SOURCES = \
	src/tool/bench.c \
	src/tool/commands.h \
	src/tool/doctor.c \
	src/tool/elf.c src/tool/elf.h \
	src/tool/environment.c src/tool/environment.h \
	src/tool/findings.c src/tool/findings.h \
	src/tool/gpus.c src/tool/gpus.h \
	src/tool/main.c \
	src/tool/program.c src/tool/program.h \
	src/tool/run.c \
	src/tool/trials.c src/tool/trials.h
blaslift_CPPFLAGS = $(AM_CPPFLAGS) -I$(srcdir)/bench \
	-DLIBDIR_FROM_BINDIR="\"$$(realpath -sm --relative-to='$(bindir)' '$(libdir)')\""
blaslift_LDADD = bench/libharness.la libcore.la

include man/Makefile.inc
