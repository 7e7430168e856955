package redact

import (
	"cmp"
	"testing"
)

func TestLoginsInURLs(t *testing.T) {
	for text, want := range map[string]string{
		`get "https://me:secret@host/a": no`:       `get "https://me:***@host/a": no`,
		"https://me:p@ss@host":                     "https://me:***@host",
		"https://me:a/b@host/repo":                 "https://me:***@host/repo",
		"postgres://:1234@db and redis://a:b@c":    "postgres://:***@db and redis://a:***@c",
		"https://ghp_0123456789abcdef@host":        "https://***@host",
		"https://ghp_0123456789abcdef:x@host":      "https://***:***@host",
		"ssh://git@host:22/repo":                   "",
		"oci://host:5000/repo@sha256:12":           "",
		"oci://host/repo:tag@sha256:12":            "",
		"http://[::1]:5000/repo@sha256:12":         "",
		"https://host:443 is down, ask me@example": "",
	} {
		if got := Logins(text); got != cmp.Or(want, text) {
			t.Errorf("%s shows as %s", text, got)
		}
	}
}
