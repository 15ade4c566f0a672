# Both gates for a project that has a resizecheck.toml with a backend named "mine".
# Copy this to .github/workflows/, and set the variable RESIZECHECK to the repository's git URL.
# A project that is a package is installed. Anything else that it needs goes into the two `install` steps.
name: resize

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

env:
  RESIZECHECK: ${{ vars.RESIZECHECK }}

jobs:
  right:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with: { python-version: "3.12" }
      - name: install
        run: |
          pip install "git+$RESIZECHECK"
          if grep -qsE '^\[(project|build-system)]' pyproject.toml || [ -f setup.py ]; then pip install -e .; fi
      - run: resizecheck run
      - if: always()
        run: cat resizecheck-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: gate, path: resizecheck-out }

  fast:
    runs-on: ubuntu-latest
    env:
      BASE: ${{ github.event.pull_request.base.sha || github.event.before }}
    steps:
      - uses: actions/checkout@v7
        with: { path: new }
      # A branch's first push has no commit before it.
      - if: ${{ !github.event.created }}
        uses: actions/checkout@v7
        with: { path: baseline, ref: "${{ env.BASE }}" }
      - uses: actions/setup-python@v7
        with: { python-version: "3.12" }
      # Each side has an environment of its own, so that neither can import the other's package.
      - name: install
        run: |
          pip wheel --no-deps --wheel-dir wheels "git+$RESIZECHECK"
          for side in new baseline; do
            [ -f "$side/resizecheck.toml" ] || continue
            python -m venv "$side-env"
            "$side-env/bin/pip" install wheels/*.whl
            if grep -qsE '^\[(project|build-system)]' "$side/pyproject.toml" || [ -f "$side/setup.py" ]; then
              "$side-env/bin/pip" install -e "./$side"
            fi
          done
          echo "$PWD/new-env/bin" >> "$GITHUB_PATH"
      - uses: actions/cache/restore@v6
        with: { path: new/resizecheck-history, key: "timings-${{ github.run_id }}", restore-keys: timings- }
      - name: bench
        working-directory: new
        run: |
          if [ -f ../baseline/resizecheck.toml ]; then
            resizecheck bench mine --baseline ../baseline/resizecheck.toml --baseline-python ../baseline-env/bin/python
          else
            echo "::notice::The base commit has no resizecheck.toml, so this one is timed but not compared."
            resizecheck bench mine
          fi
      - if: always()
        working-directory: new
        run: |
          cat resizecheck-out/summary.md >> "$GITHUB_STEP_SUMMARY"
          resizecheck history
      # A slower commit belongs in the history too.
      - if: always() && github.event_name == 'push'
        uses: actions/cache/save@v6
        with: { path: new/resizecheck-history, key: "timings-${{ github.run_id }}" }
      - if: always()
        uses: actions/upload-artifact@v7
        with: { name: timings, path: new/resizecheck-out }
