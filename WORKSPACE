workspace(name = "graft")

load("//third_party:system.bzl", "graft_system_repositories")

graft_system_repositories()
