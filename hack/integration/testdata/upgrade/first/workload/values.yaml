image: server
