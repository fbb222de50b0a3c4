# A front for CMake that also installs what it needs. INSTALL=no only lists what is missing.
BUILD ?= build
BENCH ?= matmul tasks launch heat conv sort systolic commands
INSTALL ?= yes
JOBS ?= $(shell nproc)

ifeq ($(BENCH),sweep)
override BENCH = matmul conv sort heat commands
export BENCH_DRAWS ?= 40
endif

NEED = INSTALL=$(INSTALL) scripts/need.sh gcc libc6-dev cmake libxxhash-dev opencl-c-headers \
	pkg-config libhdf5-dev libpng-dev libgif-dev libcsv-dev libinih-dev
MPI = $(if $(shell command -v mpicc),,libopenmpi-dev openmpi-bin)
COMPILE = cmake -S . -B $(BUILD) --log-level=NOTICE $(CMAKE_FLAGS) $(1) && cmake --build $(BUILD) -j $(JOBS)
MAKEFLAGS += --no-print-directory

.PHONY: all run test bench clean

all:
	@$(NEED) $(MPI)
	@$(call COMPILE,-DSYSTOLE_TESTS=OFF)

run:
	@$(NEED) graphviz
	@$(call COMPILE,-DSYSTOLE_TESTS=OFF) --target systole_cli table
	@echo
	@$(BUILD)/bench/table $(BUILD)/matmul.dot
	@dot -Tpng -o $(BUILD)/matmul.png $(BUILD)/matmul.dot
	@printf '\nThe graph of one product is drawn in %s\n' $(BUILD)/matmul.png

test:
	@$(NEED) $(MPI) libcmocka-dev python3-numpy python3-h5py python3-pil pocl-opencl-icd
	@$(call COMPILE,-DSYSTOLE_TESTS=ON)
	@scripts/test.sh $(BUILD) -j $(JOBS) $(if $(SKIP),-E '$(SKIP)')

bench:
	@$(NEED) $(MPI) g++ libclblast-dev ocl-icd-opencl-dev
	@INSTALL=$(INSTALL) scripts/peers.sh $(BUILD)/peers
	@$(if $(filter systolic,$(BENCH)),INSTALL=$(INSTALL) scripts/scalesim.sh $(BUILD)/scalesim)
	@$(call COMPILE,-DSYSTOLE_TESTS=OFF -DSYSTOLE_BENCHMARKS=ON -DCMAKE_PREFIX_PATH=$(abspath $(BUILD))/peers) \
		--target $(addprefix bench_,$(BENCH))
	@for name in $(BENCH); do \
		env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE KMP_BLOCKTIME=10 \
			$(BUILD)/bench/bench_$$name $(BUILD)/bench/$$name.csv '$(CASES)' || exit; \
	done

clean:
	rm -rf $(BUILD)
