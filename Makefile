# Thin over CMake. Each target first installs what it needs: see tools/setup.
JOBS ?= $(shell nproc)
export CMAKE_GENERATOR ?= Ninja
CONFIGURE = cmake -S . -B build --log-level=NOTICE $(CMAKE_FLAGS)
BUILD = cmake --build build -j $(JOBS)

LAYER = -n 1 -c 128 -H 256 -W 256 -k 128 -y 3 -x 3 -p 1 -q 1 --layout NHWC
DNCNN = $(wildcard $(ANYWAVE_TEST_DATA)/dncnn/dncnn_25.safetensors)

.PHONY: all run everything test test-c test-python test-julia
.PHONY: check-targets lint bench bindings install clean
.NOTPARALLEL:

all:
	@tools/setup build -- $(CONFIGURE)
	@tools/setup build -- $(BUILD) --target anywave_product anywave_examples

run: all
	@tools/setup build -- build/anywave devices
	tools/setup build -- build/anywave conv $(LAYER)
ifneq ($(DNCNN),)
	tools/setup build -- build/examples/denoise $(DNCNN) $(ANYWAVE_TEST_DATA)/photos/camera.png \
	    -o build/denoised.png
endif

everything:
	@tools/setup build simulator -- $(CONFIGURE)
	@tools/setup build -- $(BUILD)

test: test-c test-python test-julia

test-c: everything
	tools/setup build -- ctest --test-dir build -j $(JOBS) --output-on-failure

test-python: everything
	tools/setup build test -- python3 -m pytest -q -rfEs

test-julia: everything
	tools/setup build julia -- tools/check-julia

check-targets: all
	tools/setup compilers -- tools/check-targets $(ARGS)

lint: everything
	tools/setup lint -- python3 -m tools.bindings --check
	tools/setup lint -- tools/lint $(ARGS)

bench: all
	tools/setup build bench -- python3 bench/compare.py $(ARGS)

bindings:
	tools/setup build bindings -- python3 -m tools.bindings

install: all
	tools/setup -- cmake --install build $(if $(PREFIX),--prefix $(PREFIX))

clean:
	rm -rf build
