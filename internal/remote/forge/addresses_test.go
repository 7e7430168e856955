package forge

import "testing"

func TestTheAPIFollowsFromTheRepository(t *testing.T) {
	for _, c := range []struct{ reason, provider, repository, address, want string }{
		{"github.com has a host for its API", "github", "https://github.com/o/r.git", "", "https://api.github.com o/r"},
		{"so it has for SSH over port 443", "github", "ssh://ssh.github.com:443/o/r", "", "https://api.github.com o/r"},
		{"a lookalike is a server of its own", "github", "https://github.com.example/o/r", "", "https://github.com.example/api/v3 o/r"},
		{"an SSH port is not the API's", "gitlab", "ssh://git.example:2222/a/b/r.git", "", "https://git.example/api/v4 a/b/r"},
		{"GitLab below a path needs the address", "gitlab", "https://git.example/lab/a/r", "https://git.example/lab/api/v4/", "https://git.example/lab/api/v4 a/r"},
		{"Gitea below a path does not", "gitea", "https://git.example:3000/tea/o/r", "", "https://git.example:3000/tea/api/v1 o/r"},
	} {
		api, project, err := Locate(c.provider, c.repository, c.address)
		if err != nil || api.String()+" "+project != c.want {
			t.Errorf("%s: got %s %s, %v", c.reason, api, project, err)
		}
	}
}
