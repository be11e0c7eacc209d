# Test and lint a Python project. Installing needs a rule of your own.
version: 1
extends: [inspect]
allow:
  - run: [pytest, ruff check, ruff format, mypy, pyright, black, isort, flake8, pylint]
  - run: [python -m pytest, python -m unittest, python -m ruff, python -m mypy, python -m black]
  - run:
      [python3 -m pytest, python3 -m unittest, python3 -m ruff, python3 -m mypy, python3 -m black]
  - run: [uv run pytest, uv run ruff, uv run mypy, uv run pyright, uv run black]
  - run: [poetry run pytest, poetry run ruff, poetry run mypy, poetry run black]
  - run: [python -m py_compile, python manage.py test, pip list, pip show, pip freeze, pip check]
  - run: [coverage report, python -m doctest]
  - run: [coverage run -m pytest, coverage run -m unittest]
  - run: [PYTHONPATH=*, PYTHONWARNINGS=*, DJANGO_SETTINGS_MODULE=*]
  - run: [python --version, python3 --version, python -V, python3 -V, source .venv/bin/activate]
    exact: true
  - run: [ruff --version, pip --version, uv --version, poetry --version]
    exact: true
scratch:
  - "**/{__pycache__,.pytest_cache,.mypy_cache,.ruff_cache,.hypothesis}"
  - .coverage
  - htmlcov
  - .pdm-python
  - .pdm-build
env: [PYTHONPATH]
