package git

import (
	"strings"
	"testing"
)

func secretOf(pairs ...string) map[string][]byte {
	if len(pairs) == 0 {
		return nil
	}
	secret := map[string][]byte{}
	for i := 0; i < len(pairs); i += 2 {
		secret[pairs[i]] = []byte(pairs[i+1])
	}
	return secret
}

func TestUnusableSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	t.Parallel()
	const url, hidden = "https://git.test/app", "s3cret"
	for _, c := range []struct {
		reason, url, cause string
		secret, proxy      map[string][]byte
	}{
		{"a local path is no remote", "/srv/app.git", "must start with", nil, nil},
		{"a stray % hides where the password ends", "https://me:s3cret%zz@git.test/app", "percent-encoded", nil, nil},
		{"so does a #", "https://me:#s3cret@git.test/app", "percent-encoded", nil, nil},
		{"so does a slash after digits", "https://me:12/s3cret@git.test/app", "percent-encoded", nil, nil},
		{"so does a slash after an @", "https://me:a@b/s3cret@git.test/app", "percent-encoded", nil, nil},
		{"SSH never falls back on an agent", "ssh://git.test/app", `"identity" is missing`, nil, nil},
		{"a password needs a name", url, `no "username"`, secretOf("password", hidden), nil},
		{"two ways to log in are one too many", url, "keep one", secretOf("password", hidden, "bearerToken", hidden), nil},
		{"a misspelt entry is not ignored", url, "none of the entries", secretOf("token", hidden), nil},
		{"an SSH key is of no use over HTTPS", url, "holds an SSH key", secretOf("identity", hidden), nil},
		{"its passphrase is not sent as a password", url, "holds an SSH key", secretOf("identity", "key", "username", "git", "password", hidden), nil},
		{"a CA must be PEM", url, `"ca.crt" holds no PEM`, secretOf("ca.crt", hidden), nil},
		{"a client key needs its certificate", url, `"tls.crt" and "tls.key"`, secretOf("tls.key", hidden), nil},
		{"a proxy needs an address", url, `no "address"`, nil, secretOf("password", hidden)},
		{"with a scheme", url, "must be a URL", nil, secretOf("address", "me:s3cret@proxy.test:3128")},
	} {
		_, err := NewRemote(c.url, c.secret, c.proxy)
		if err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), hidden) {
			t.Errorf("%s: got %v, want %q", c.reason, err, c.cause)
		}
	}
}

func TestASubmoduleGetsCredentialsOnlyOnItsParentsServer(t *testing.T) {
	t.Parallel()
	parent, err := NewRemote("https://me:s3cret@git.test/team/app.git/", nil, nil)
	check(t, err)
	for _, c := range []struct {
		reason, address, want string
		trusted               bool
	}{
		{"a sibling is resolved against the parent", "../lib.git", "https://git.test/team/lib.git", true},
		{"dots cannot climb into the host name", "../../../../other.test/lib", "https://git.test/other.test/lib", true},
		{"case and the default port make no difference", "https://GIT.test:443/lib", "https://GIT.test:443/lib", true},
		{"another port is another server", "https://git.test:8443/lib", "https://git.test:8443/lib", false},
		{"plain HTTP would expose them", "http://git.test/lib", "http://git.test/lib", false},
		{"a subdomain is another server", "https://x.git.test/lib", "https://x.git.test/lib", false},
	} {
		submodule, err := parent.submodule(c.address)
		check(t, err)
		if trusted := submodule.line(passwordKey) != ""; submodule.String() != c.want || trusted != c.trusted {
			t.Errorf("%s: got %s, with credentials: %t", c.reason, submodule, trusted)
		}
	}
	if _, err := parent.submodule("git@git.test:team/lib.git"); err == nil || !strings.Contains(err.Error(), "ssh://git.test needs a key") {
		t.Errorf("an address in scp's form gave %v", err)
	}
}
