PYTHON ?= python3
BIN := .venv/bin
JAZZY := .venv/jazzy
TWO_AT_ONCE := --numprocesses 2 --dist worksteal

.PHONY: demo quick test test-jazzy lint gpu arm

demo: .venv/product
	$(BIN)/edgesr demo

# The core's behaviour, without data, ROS or training: about a minute once its kernels are compiled.
quick: .venv/development
	$(BIN)/pytest --quiet --exitfirst test/core/geometry test/core/methods test/test_docs.py \
		--ignore test/core/methods/test_paper.py --ignore test/core/methods/test_completion_of_maps.py

test: .venv/development
	$(BIN)/pytest $(TWO_AT_ONCE)

# The live tests again, on Jazzy's wheels, with every field of every message checked.
test-jazzy: $(JAZZY)/wheels
	ROS_DISTRO=jazzy ROS_PYTHON_CHECK_FIELDS=1 $(JAZZY)/bin/python -m pytest $(TWO_AT_ONCE) \
		test/node/test_node.py test/node/test_parameters.py

lint: .venv/development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# The GPU's tests and benchmark. It installs nothing, and runs in .venv only if that is there.
gpu: RUN = $(or $(wildcard $(BIN)/python),$(PYTHON))
gpu:
	$(RUN) -m pytest --noconftest test/core/test_on_gpu.py
	$(RUN) -m edgesr_ros.lab.benchmarks.gpu

# The core as aarch64, under emulation.
arm: .venv/development
	PATH="$(abspath $(BIN)):$$PATH" tools/arm

.venv/product: setup.py constraints.txt
	$(PYTHON) -m venv .venv
	touch .venv/COLCON_IGNORE
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	touch $@

# The ROS wheels must never lie over a real ROS, whose own rclpy the tests then use.
.venv/development: .venv/product requirements-dev.txt requirements-ros-wheels.txt
	$(BIN)/pip install --quiet --requirement requirements-dev.txt
	test -n "$$ROS_DISTRO" || $(BIN)/pip install --quiet --requirement requirements-ros-wheels.txt
	touch $@

# All but ROS comes from .venv, NumPy too, so that the compiled kernels serve both. A tf2_msgs that
# was built there is of another ROS, and is hidden.
$(JAZZY)/wheels: requirements-jazzy-wheels.txt | .venv/development
	$(BIN)/python -m venv --clear $(JAZZY)
	$(JAZZY)/bin/pip install --quiet --no-compile --requirement $<
	$(JAZZY)/bin/pip uninstall --quiet --yes numpy
	printf '%s\n' $(CURDIR) $(abspath $(BIN)/../lib)/python*/site-packages \
		'import sys; sys.modules["tf2_msgs"] = None' \
		> $$(echo $(JAZZY)/lib/python*/site-packages)/shared.pth
	touch $@
