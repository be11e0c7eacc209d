# The toolchains whose real projects test/e2e/toolchains runs. Only those tests put them on PATH.
apt_install git-lfs ruby ruby-bundler ruby-rack maven default-jdk-headless chromium python3-venv
apt_install cmake g++ libgtest-dev
command -v gotestsum >/dev/null || apt_install --no-install-recommends gotestsum
conda_install gradle gradle
conda_install nextest cargo-nextest
conda_install deno deno
conda_install dotnet dotnet-sdk
[ -x "$tools/js/bin/bun" ] ||
  npm install --global --silent --prefix "$tools/js" --allow-scripts=bun,pnpm pnpm bun
[ -x "$tools/python/bin/hatch" ] || {
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet uv poetry hatch
}
mkdir -p "$tools/toolchains"
ln -sf "$tools"/js/bin/{bun,pnpm} "$tools"/{gradle/bin/gradle,nextest/bin/cargo-nextest} "$tools/toolchains"
ln -sf "$tools"/{deno/bin/deno,dotnet/lib/dotnet/dotnet} "$tools/toolchains"
