# Each command sets up what it lacks, under .tools/.

.PHONY: run build dist test lint bench soak screenshot fixture
.NOTPARALLEL:

CARGO := scripts/with-rust --lint cargo
RELEASE := scripts/with-rust cargo build --locked --release --target-dir target
# The tests mostly wait, so a small machine runs more than one a core. Many more would use up
# Postgres's connections.
TEST_THREADS := 6

# Builds and starts Atlas. Flags go in ARGS: make run ARGS="--listen 0.0.0.0:7420"
# Agents inherit the server's environment, where make's variables would change their own builds.
run: build
	@exec env -u MAKEFLAGS -u MAKELEVEL -u MAKEOVERRIDES -u MFLAGS -u ARGS target/release/atlas $(ARGS)

build:
	$(RELEASE) --package atlas

# Leaves an archive and its checksum in target/dist.
dist: build
	scripts/with-rust scripts/dist target/release/atlas target/dist

lint:
	$(CARGO) fmt --all --check
	@# Only `html!` may use maud, whose own types let text through. Clippy would flag each template too.
	! grep -rn --include='*.rs' -E '\bmaud *(::| as )' app engine server
	$(CARGO) clippy --locked --target-dir target/page --package atlas-frontend --all-targets \
		--target wasm32-unknown-unknown -- -D warnings
	$(CARGO) clippy --locked --target-dir target --workspace --all-targets -- -D warnings
	$(CARGO) clippy --locked --target-dir target --package atlas-keeper \
		--target aarch64-apple-darwin -- -D warnings
	scripts/with-node testkit/agents/install.sh omp
	scripts/with-node npm --prefix end2end run check

# The whole workspace each time: another selection of packages would compile dependencies again.
test: lint
	scripts/with-node testkit/agents/install.sh
	$(CARGO) build --locked --target-dir target --workspace --all-targets
	RUST_TEST_THREADS=$(TEST_THREADS) scripts/with-postgres --no-sync \
		$(CARGO) test --locked --target-dir target --workspace
	scripts/with-node scripts/with-browser scripts/with-webkit scripts/with-postgres \
		npm --prefix end2end test

# Some of the benchmarks, by the names in the table: make bench ARGS="stop flood"
bench: build
	$(RELEASE) --package atlas-testkit
	scripts/with-node testkit/agents/install.sh omp opencode
	TEST_BIN_DIR="$$PWD/target/release" \
		scripts/with-node scripts/with-browser scripts/with-postgres target/release/bench $(ARGS)

# Flags go in ARGS: make soak ARGS="--sqlite --seed 7"
soak: build
	$(RELEASE) --package atlas-testkit
	TEST_BIN_DIR="$$PWD/target/release" scripts/with-postgres target/release/soak $(ARGS)

# Adds this version's installation to server/tests/fixtures, for every later version to open.
fixture:
	$(CARGO) build --locked --target-dir target --workspace --all-targets
	scripts/with-postgres --no-sync $(CARGO) test --locked --target-dir target --workspace \
		--test system -- --ignored this_versions_fixture

# Draws the pictures in docs/images again.
screenshot:
	$(CARGO) build --locked --target-dir target --workspace --all-targets
	scripts/with-node scripts/with-browser npm --prefix end2end test -- --config screenshot
