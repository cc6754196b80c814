# Everything but the exported names, so that unit tests and the benchmark can link its parts.
noinst_LTLIBRARIES += libcore.la
libcore_la_SOURCES = \
	src/call/call.c src/call/call.h \
	src/call/check.c src/call/check.h \
	src/call/parts.c src/call/parts.h \
	src/call/routine.c src/call/routine.h \
	src/call/routines.def \
	src/call/scalar.h \
	src/call/spellings.def \
	src/fallback/chosen.c src/fallback/chosen.h \
	src/fallback/cpu.c src/fallback/cpu.h \
	src/fallback/invoke.c src/fallback/invoke.h \
	src/fallback/library.c src/fallback/library.h \
	src/fallback/objects.c src/fallback/objects.h \
	src/fallback/own.c src/fallback/own.h \
	src/loader/compute.c src/loader/compute.h \
	src/loader/cuda.c src/loader/cuda.def \
	src/loader/load.c src/loader/load.h \
	src/loader/table.h \
	src/offload/gpu.c src/offload/gpu.h \
	src/offload/lift.c src/offload/lift.h \
	src/offload/model.c src/offload/model.h \
	src/offload/pipeline.c src/offload/pipeline.h \
	src/offload/plan.c src/offload/plan.h \
	src/offload/route.c src/offload/route.h \
	src/offload/staging.c src/offload/staging.h \
	src/offload/startup.c src/offload/startup.h \
	src/offload/tiling.c src/offload/tiling.h \
	src/offload/workers.c src/offload/workers.h \
	src/report/print.c \
	src/report/reason.c src/report/reason.h \
	src/report/report.c src/report/report.h \
	src/report/tally.h \
	src/support/clock.h \
	src/support/cores.c src/support/cores.h \
	src/support/message.c src/support/message.h \
	src/support/numbers.h \
	src/support/settings.c src/support/settings.h \
	src/support/shield.c src/support/shield.h
libcore_la_LIBADD = -lm

lib_LTLIBRARIES += libblaslift.la
libblaslift_la_SOURCES = \
	src/abi/aarch64.inc src/abi/assembly.inc src/abi/x86_64.inc src/abi/layout.h \
	src/abi/binding.c src/abi/binding.h \
	src/abi/dispatch.c \
	src/abi/enter.S \
	src/abi/entries.S \
	src/abi/frame.c src/abi/frame.h
libblaslift_la_LIBADD = libcore.la
# It is never unloaded, since its threads and exit handlers may outlive a dlclose.
libblaslift_la_LDFLAGS = -version-info 0:0:0 -no-undefined -Wl,-z,nodelete -Wl,-Bsymbolic-functions
