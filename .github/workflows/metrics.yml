name: metrics

on: pull_request

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    defaults:
      run:
        shell: bash # Named, so that a failure before a pipe fails the step.
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 2 # The merge with the base branch, and its parents.
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - name: Install thyroseg, without torch
        env:
          SOURCE: ${{ vars.THYROSEG_SOURCE }}
        run: |
          if [ ! -f thyroseg-version.txt ]; then
            pip install --constraint constraints.txt '.[check]'
          elif [ -n "$SOURCE" ]; then
            pip install "thyroseg[check] @ $SOURCE"
          else
            echo "::error::Set the repository variable THYROSEG_SOURCE to thyroseg's git+https or wheel URL."
            exit 1
          fi
      - name: Compare the metrics with the base branch
        run: thyroseg check HEAD^1 | tee -a "$GITHUB_STEP_SUMMARY"
