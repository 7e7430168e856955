package service

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"fairlead.dev/api/core"
	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/controller/fence"
)

const (
	maxAnswerBytes = 64 << 10
	maxRetryAfter  = time.Hour
)

// Failure says why a message was not delivered.
type Failure struct {
	// Cause is safe to show.
	Cause string
	// Refused is true if the service objects to this message, and may take others.
	Refused bool
	// RetryAfter is how long the service asks to be left alone.
	RetryAfter time.Duration
}

type request struct {
	url     string
	payload any
	// judge, if set, gives the status code that an answer amounts to.
	judge func(code int, body []byte) int
}

func (c *Client) word(m Message) request {
	switch c.config.Type {
	case notificationv1.SlackProvider:
		return c.slack(m)
	case notificationv1.DiscordProvider:
		return c.discord(m)
	case notificationv1.MSTeamsProvider:
		return c.msTeams(m)
	case notificationv1.AlertmanagerProvider:
		return c.alertmanager(m)
	case notificationv1.GenericProvider, notificationv1.GenericHMACProvider:
		return c.generic(m)
	}
	return c.commitStatus(m)
}

// Send makes one attempt, and returns nil if it succeeds.
func (c *Client) Send(ctx context.Context, m Message) *Failure {
	timeout := core.DurationOr(c.config.Timeout, defaultTimeout)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	worded := c.word(m)
	response, err := c.post(ctx, worded)
	if errors.Is(err, context.DeadlineExceeded) {
		return &Failure{Cause: fmt.Sprintf("no answer within %s", timeout)}
	} else if err != nil {
		// The outer error quotes the URL.
		if outer, ok := errors.AsType[*url.Error](err); ok {
			err = outer.Err
		}
		return &Failure{Cause: c.excerpt(err.Error())}
	}
	defer func() { _ = response.Body.Close() }()
	// The status code is the verdict, even if the rest is cut off.
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	code := response.StatusCode
	if worded.judge != nil {
		code = worded.judge(code, body)
	}
	if code/100 == 2 {
		return nil
	}
	cause := fmt.Sprintf("the service answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if response.StatusCode/100 == 2 {
		cause += ", but did not take the message"
	}
	if detail := explanation(body); detail != "" {
		cause += ": " + c.excerpt(detail)
	}
	return &Failure{
		Cause: cause, RetryAfter: retryAfter(response.Header, body, time.Now()),
		Refused: code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity,
	}
}

func (c *Client) post(ctx context.Context, worded request) (*http.Response, error) {
	body, err := json.Marshal(worded.payload)
	if err != nil {
		return nil, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, worded.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	post.Header = c.header.Clone()
	if c.config.Type == notificationv1.GenericHMACProvider {
		mac := hmac.New(sha256.New, []byte(c.token))
		mac.Write(body)
		post.Header.Set("X-Signature", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	}
	// A redirect would carry the headers to another host, or turn the POST into a GET that seems to succeed.
	client := http.Client{
		Transport:     fence.Transport(c.transport),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return client.Do(post)
}

// excerpt masks before it cuts, or half a secret would stay.
func (c *Client) excerpt(text string) string {
	return cut(strings.Join(strings.Fields(c.mask.Text(text)), " "), 300)
}

var errorCode = regexp.MustCompile(`^[a-z_]{1,60}$`)

// explanation takes only an error message from an answer. Quoting all of it
// would let whoever writes a Provider read pages inside the cluster.
func explanation(body []byte) string {
	if errorCode.Match(body) {
		return string(body)
	}
	var answer struct{ Message, Error string }
	// A field of another type stays empty.
	_ = json.Unmarshal(body, &answer)
	return cmp.Or(answer.Message, answer.Error)
}

// retryAfter also knows where Discord and GitHub say how long to wait.
func retryAfter(header http.Header, body []byte, now time.Time) time.Duration {
	var answer struct {
		Seconds float64 `json:"retry_after"`
	}
	_ = json.Unmarshal(body, &answer)
	seconds := answer.Seconds
	if count, err := strconv.ParseFloat(header.Get("Retry-After"), 64); err == nil && count >= 0 {
		seconds = count
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		seconds = date.Sub(now).Seconds()
	} else if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		seconds = time.Unix(reset, 0).Sub(now).Seconds()
	}
	return time.Duration(min(max(seconds, 0), maxRetryAfter.Seconds()) * float64(time.Second))
}
