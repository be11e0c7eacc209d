import { type Folder, type Stack, toolVersions } from "./stack.js";

export function rubyStack(folder: Folder): Stack {
  const pinned = folder.readFromRoot(
    folder.nearest(".ruby-version") ?? toolVersions(folder, "ruby"),
  );
  const version = /^(?:ruby[- ]+)?(\d[\w.-]*)/m.exec(pinned)?.[1] ?? "ruby";
  return {
    toolchain: "bundler",
    sources: ["*.rb"],
    setup: [{ uses: "ruby/setup-ruby@v1", with: { "ruby-version": version } }],
    install: ["bundle install"],
    ...testOf(folder),
  };
}

function testOf({ has, read, report }: Folder): Partial<Stack> {
  if (!has("spec") && !has(".rspec")) {
    if (has("bin/rails")) return { test: "bin/rails test" };
    return has("Rakefile") ? { test: "bundle exec rake test" } : {};
  }
  const test = "bundle exec rspec";
  if (!read("Gemfile").includes("rspec_junit_formatter")) return { test };
  return { test: `${test} --format progress --format RspecJunitFormatter --out ${report}`, report };
}
