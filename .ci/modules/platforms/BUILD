package(default_visibility = ["//visibility:public"])

constraint_setting(name = "incompatible_setting")

constraint_value(
    name = "incompatible",
    constraint_setting = ":incompatible_setting",
)

filegroup(name = "license")
