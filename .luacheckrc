std = "lua54"
max_line_length = 120
files["packaging/annotations"] = { unused_args = false, ignore = { "241" } } -- classes are only described
