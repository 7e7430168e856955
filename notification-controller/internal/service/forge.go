package service

import (
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"strings"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/remote/githubapp"
)

// maxDescription is GitHub's limit, the lowest of the three.
const maxDescription = 140

// statusesURL turns a repository's address into the URL that a commit's hash is appended to.
func statusesURL(kind notificationv1.ProviderType, address *url.URL) (string, error) {
	path := strings.TrimSuffix(strings.Trim(address.EscapedPath(), "/"), ".git")
	root, parts := address.Scheme+"://"+address.Host, strings.Split(path, "/")
	switch host := strings.TrimPrefix(strings.ToLower(address.Host), "www."); {
	case kind == notificationv1.GitLabProvider && path != "":
		return root + "/api/v4/projects/" + strings.Join(parts, "%2F") + "/statuses/", nil
	case kind == notificationv1.GiteaProvider && len(parts) >= 2:
		prefix, repository := parts[:len(parts)-2], parts[len(parts)-2:]
		return strings.Join(append([]string{root}, prefix...), "/") + "/api/v1/repos/" + strings.Join(repository, "/") + "/statuses/", nil
	case len(parts) != 2:
		return "", errors.New("the address must be a repository's, such as https://git.example.com/owner/repository")
	case host == "github.com" || strings.HasSuffix(host, ".ghe.com"):
		return "https://api." + host + "/repos/" + path + "/statuses/", nil
	}
	return root + "/api/v3/repos/" + path + "/statuses/", nil
}

func (c *Client) logInAsApp() error {
	login, err := c.config.AppTokens.Login(githubapp.Options{Secret: c.config.Secret, Repository: c.address, Mask: &c.mask})
	if err != nil {
		return err
	}
	api, err := url.Parse(c.statuses)
	if err != nil {
		return errors.New("the address does not lead to an API")
	}
	c.transport = login.ForAPI(api, c.transport)
	return nil
}

func (c *Client) commitStatus(m Message) request {
	name := cut(strings.ToLower(m.Object.String()), 240) + "/" + c.config.Instance
	payload := object{"state": m.Reason, "description": describe(m)}
	if c.config.Type != notificationv1.GitLabProvider {
		payload["context"] = name
	} else if payload["name"] = name; m.Reason == StateFailure {
		payload["state"] = "failed"
	}
	return request{url: c.statuses + m.Commit, payload: payload, judge: func(code int, body []byte) int {
		switch {
		case code == http.StatusBadRequest && m.Reason == StatePending && bytes.Contains(body, []byte("Cannot transition status")):
			// GitLab refuses to make pending what is pending.
			return http.StatusOK
		case code == http.StatusNotFound:
			// The commit may be of another repository, and must not hold up the rest.
			return http.StatusUnprocessableEntity
		}
		return code
	}}
}

func describe(m Message) string {
	text := m.Text
	if m.Summary != "" {
		text = m.Summary + ": " + text
	}
	// GitHub refuses characters of four bytes, such as emoji.
	return cut(strings.Map(func(r rune) rune {
		if r > 0xffff || r < ' ' {
			return '?'
		}
		return r
	}, strings.Join(strings.Fields(text), " ")), maxDescription)
}
