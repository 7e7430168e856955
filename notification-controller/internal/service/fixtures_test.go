package service

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	notificationv1 "fairlead.dev/api/notification/v1"
	"fairlead.dev/internal/remote/outbound"
	"fairlead.dev/notification-controller/internal/selection"
)

const (
	token  = "tok-5f1c9a7e3b"
	commit = "0123456789abcdef0123456789abcdef01234567"
)

func failure(text string) Message {
	return Message{
		Object: selection.Ref{Kind: "Kustomization", Namespace: "shop", Name: "web"}, Time: time.Date(2030, 1, 31, 18, 0, 0, 0, time.UTC),
		Severity: notificationv1.SeverityError, Reason: "BuildFailed", Text: text, Revision: "main@sha1:" + commit,
		Summary: "Production", Metadata: map[string]string{"cluster-name": "eu"},
	}
}

// taken is a request that a server got.
type taken struct {
	*http.Request
	raw  []byte
	json any
}

// at returns the value at a dotted path of the payload, or nil.
func (r taken) at(path string) any {
	value := r.json
	for key := range strings.SplitSeq(path, ".") {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[key]
		case []any:
			if index, _ := strconv.Atoi(key); index < len(parent) {
				value = parent[index]
			} else {
				value = nil
			}
		}
	}
	return value
}

func (r taken) text(path string) string {
	text, _ := r.at(path).(string)
	return text
}

func (r taken) length(path string) int { return len(utf16.Encode([]rune(r.text(path)))) }

func configure(t *testing.T, kind notificationv1.ProviderType, secret ...string) Config {
	t.Helper()
	pool, err := outbound.NewPool(nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	config := Config{ProviderSpec: notificationv1.ProviderSpec{Type: kind}, Secret: map[string][]byte{}, Pool: pool, Instance: "1a2b3c4d"}
	for i := 0; i < len(secret); i += 2 {
		config.Secret[secret[i]] = []byte(secret[i+1])
	}
	return config
}

// exchange sends m to a new server at path, which answers as serve does.
func exchange(t *testing.T, config Config, path string, m Message, serve func(http.ResponseWriter, taken)) (taken, *Failure) {
	t.Helper()
	requests := make(chan taken, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := taken{Request: r}
		request.raw, _ = io.ReadAll(r.Body)
		if json.Unmarshal(request.raw, &request.json) != nil || r.Method != http.MethodPost || !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
			t.Errorf("not a POST of JSON: %s %s", r.Method, request.raw)
		}
		requests <- request
		serve(w, request)
	}))
	defer server.Close()
	config.Secret["address"] = []byte(server.URL + path + "\n")
	client, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	outcome := client.Send(t.Context(), m)
	if len(requests) != 1 {
		t.Fatalf("%d requests, and the outcome %+v", len(requests), outcome)
	}
	return <-requests, outcome
}

// deliver is exchange with a server that refuses what breaks its documented rules.
func deliver(t *testing.T, config Config, path string, m Message, success int, isValid func(taken) bool) taken {
	t.Helper()
	request, outcome := exchange(t, config, path, m, func(w http.ResponseWriter, r taken) {
		if !isValid(r) {
			success = http.StatusBadRequest
		}
		w.WriteHeader(success)
	})
	if outcome != nil {
		t.Fatalf("%s: %s %v\n%.2000s", outcome.Cause, request.RequestURI, request.Header, request.raw)
	}
	return request
}

func wantText(t *testing.T, text string, present, absent []string) {
	t.Helper()
	for _, fragment := range present {
		if !strings.Contains(text, fragment) {
			t.Errorf("%q is not in %.500q", fragment, text)
		}
	}
	for _, fragment := range absent {
		if strings.Contains(text, fragment) {
			t.Errorf("%q is in %.500q", fragment, text)
		}
	}
}
