collect_ignore = ["neighbours"]  # a stage of .ci/prove, which installs what they need
