# Build, test and lint with Maven or Gradle. Run the tests once before the run, which fetches all.
version: 1
extends: [inspect]
allow:
  - run: [mvn test, mvn verify, mvn compile, mvn test-compile, mvn package, mvn validate]
    except: [mvn install, mvn deploy, "mvn *:deploy*", "mvn release:*", "mvn exec:*"]
  - run: ["mvn dependency:tree", "mvn checkstyle:check", "mvn spotless:check", "mvn spotless:apply"]
    except: [mvn install, mvn deploy, "mvn *:deploy*", "mvn release:*", "mvn exec:*"]
  - run: [gradle test, gradle check, gradle build, gradle assemble, gradle classes, gradle compile*]
    except: [gradle *publish*, gradle *Publish*]
  - run: [gradle tasks, gradle dependencies, gradle spotlessCheck, gradle spotlessApply]
    except: [gradle *publish*, gradle *Publish*]
  - run: [java -version, java --version, javac -version, mvn -v, mvn --version, gradle --version]
    exact: true
# `target` and `build` are not taken at any depth, where either could be the name of a package.
scratch: [target, "*/target", "**/.gradle", .kotlin, build, "*/build"]
env: [MAVEN_OPTS, MAVEN_ARGS, JAVA_TOOL_OPTIONS, GRADLE_OPTS]
