import { type Folder, type Stack, toolVersions } from "./stack.js";

export function rubyStack(folder: Folder): Stack {
  const file = folder.nearest(".ruby-version") ?? toolVersions(folder, "ruby");
  const version = /^(?:ruby[- ]+)?(\d[\w.-]*)/m.exec(folder.readFromRoot(file))?.[1] ?? "ruby";
  return {
    toolchain: "bundler",
    sources: ["*.rb"],
    setup: [{ uses: "ruby/setup-ruby@v1", with: { "ruby-version": version } }],
    install: ["bundle install"],
    test: testOf(folder),
  };
}

function testOf({ has }: Folder): string | undefined {
  if (has("spec") || has(".rspec")) return "bundle exec rspec";
  if (has("bin/rails")) return "bin/rails test";
  return has("Rakefile") ? "bundle exec rake test" : undefined;
}
