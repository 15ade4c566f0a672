# Both gates for a project that has a resizecheck.toml with a backend named "mine".
# Copy this to .github/workflows/, and set the variable RESIZECHECK to the repository's git URL.
name: resize

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  right:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: pip install "git+$RESIZECHECK"
        env: { RESIZECHECK: "${{ vars.RESIZECHECK }}" }
      - run: resizecheck run
      - if: always()
        run: cat resizecheck-out/summary.md >> "$GITHUB_STEP_SUMMARY"
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: gate, path: resizecheck-out }

  fast:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha || github.event.before }}
          path: baseline
      - uses: actions/setup-python@v5
        with: { python-version: "3.12" }
      - run: pip install "git+$RESIZECHECK"
        env: { RESIZECHECK: "${{ vars.RESIZECHECK }}" }
      - uses: actions/cache/restore@v4
        with: { path: resizecheck-history, key: "timings-${{ github.run_id }}", restore-keys: timings- }
      - run: resizecheck bench mine --baseline baseline/resizecheck.toml
      - if: always()
        run: |
          cat resizecheck-out/summary.md >> "$GITHUB_STEP_SUMMARY"
          resizecheck history
      # A slower commit belongs in the history too.
      - if: always() && github.event_name == 'push'
        uses: actions/cache/save@v4
        with: { path: resizecheck-history, key: "timings-${{ github.run_id }}" }
      - if: always()
        uses: actions/upload-artifact@v4
        with: { name: timings, path: resizecheck-out }
