# The test runners that test/proof/runners and test/e2e/proof drive, each as a recent and an old release.
js_runners() {
  local folder=$tools/$1
  shift
  [ -d "$folder/node_modules" ] || npm install --silent --no-audit --no-fund --prefix "$folder" "$@"
}
python_runners() {
  local folder=$tools/$1
  shift
  [ -x "$folder/bin/pytest" ] || {
    python3 -m venv "$folder"
    "$folder/bin/pip" install --quiet "$@"
  }
}
js_runners runners-js jest@30 mocha@11 vitest@4
js_runners runners-js-old jest@27 mocha@8 vitest@1
python_runners runners-python pytest pytest-xdist pytest-rerunfailures django tox
python_runners runners-python-old 'pytest==6.2.5' 'django==3.2.*'
