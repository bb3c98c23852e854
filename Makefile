# A thin front for the CMake presets. See docs/installing.md.

PREFIX ?= /usr/local
NEEDS := scripts/install-packages.sh
TUNED_JOBS := 2..1024,3,5,7,10,13,19,29,43,71,113,181,283,449,48,80,112,176,304,496,752
TUNED_JOBS := $(TUNED_JOBS),4..256/1,3/1,5/1,7/1,13/1,23/1,47/1,97/1,8..128/4,13/4,28/4,52/4,16..128/8,29/8,56/8
MEND := build/bin/tutti tune --mend rules/tutti.toml -o rules/tutti.toml --tolerance 7

.PHONY: all demo test bench rules lint install package clean packages
.NOTPARALLEL:

all: build/build.ninja
	cmake --build --preset release

demo: all
	build/bin/tutti run -np 64 --ppn 16 build/examples/conjugate_gradient

test: build/build.ninja
	cmake --build --preset release --target all tests
	ctest --preset release --parallel $$(nproc)

bench: all
	@$(NEEDS) libsimgrid-dev time
	python3 bench/compare.py

# Remakes the `tutti` selector; see docs/tuning.md.
rules: all
	build/bin/tutti tune --everywhere -o rules/tutti.toml -np $(TUNED_JOBS)
	$(MEND) -np 2..1024 --ppn 1..16 --everywhere
	$(MEND) allgather,allgatherv,reduce_scatter,reduce_scatter_block -np 32..512 --ppn 1..16 --bytes 4..16KiB --effort 5
	$(MEND) allgather,allgatherv,allreduce,reduce,reduce_scatter,reduce_scatter_block -np 256..1024 --ppn 1..16 --effort 4
	for ppn in 1..4 5,8 9,12; do $(MEND) allgather,allgatherv,allreduce,bcast,reduce,reduce_scatter,reduce_scatter_block \
	  -np 64..1024 --ppn $$ppn --effort 2 || exit; done

lint: all
	@$(NEEDS) clang-format clang-tidy-16 mypy shellcheck
	scripts/lint.sh

install: all
	cmake --install build --prefix "$(PREFIX)"

package: all
	@$(NEEDS) dpkg-dev file
	cpack --config build/CPackConfig.cmake

clean:
	rm -rf build

packages:
	@$(NEEDS) $$(sed 's/#.*//' apt-packages.txt)

build/build.ninja: CMakePresets.json | packages
	cmake --preset release
