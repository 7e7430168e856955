package redact

import (
	"regexp"
	"strings"
)

// A password may hold a slash that should have been escaped. What begins with digits and a slash is a port and a path.
var loginInURL = regexp.MustCompile(`://(?:[^\s/:@"[]*:(?:[^\s/"]*|[0-9]*[^\s/0-9"][^\s@"]*)|[^\s/:@"]+)@`)

// Logins masks the password in each URL of text, and a user name that could be a token. It needs no Set,
// so it also covers a URL that stands in a spec or a manifest.
func Logins(text string) string {
	return loginInURL.ReplaceAllStringFunc(text, func(match string) string {
		user, _, hasPassword := strings.Cut(match[len("://"):len(match)-1], ":")
		if len(user) >= TokenLength {
			user = Mask
		}
		if hasPassword {
			user += ":" + Mask
		}
		return "://" + user + "@"
	})
}
