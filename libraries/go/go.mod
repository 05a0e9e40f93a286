module kafault

go 1.24
