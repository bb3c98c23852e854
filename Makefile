# A thin front for the CMake presets. See docs/installing.md.

PREFIX ?= /usr/local
NEEDS := scripts/install-packages.sh
TUNED_JOBS := 4,13,64,200,1024,4/1,13/1,128/1

.PHONY: all demo test bench rules lint install package deb archive clean packages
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

# Remakes the table of the `tutti` selector; see docs/default-selector.md.
rules: all
	build/bin/tutti tune --everywhere --tolerance 10 -o rules/tutti.toml -np $(TUNED_JOBS)

lint: all
	@$(NEEDS) clang-format clang-tidy-16 mypy shellcheck
	scripts/lint.sh

install: all
	cmake --install build --prefix "$(PREFIX)"

deb: all
	@$(NEEDS) dpkg-dev file
	cpack --config build/CPackConfig.cmake

package: deb
	@if command -v micromamba >/dev/null; then $(MAKE) archive; \
	else echo "The Debian package is made. The relocatable archive needs micromamba: install it, then run 'make archive'."; fi

archive:
	@$(NEEDS) binutils libprotozero-dev python3
	packaging/archive.py build

clean:
	rm -rf build

packages:
	@$(NEEDS) $$(sed 's/#.*//' apt-packages.txt)

build/build.ninja: CMakePresets.json | packages
	cmake --preset release
