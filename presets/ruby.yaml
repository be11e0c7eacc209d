# Test and lint a Ruby project. Installing needs a rule of your own.
version: 1
extends: [inspect]
allow:
  - run: [rspec, rubocop, standardrb, rails test, rails test:*, ruby -c]
  - run: [rake test, rake test:*, rake spec, rake spec:*, rake rubocop]
    except: [rake release*, rake install*]
  - run: [bundle check, bundle list, bundle info, bundle show, gem list]
  - run: [ruby --version, ruby -v, bundle --version, bundle -v, rake -T]
    exact: true
scratch: [coverage, log, tmp, .rspec_status]
env: [RAILS_ENV, RACK_ENV, RUBYOPT]
