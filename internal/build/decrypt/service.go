package decrypt

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"fairlead.dev/internal/limits"
	"fairlead.dev/internal/redact"
)

const maxAnswer = 1 << 20

// service is what the remote key services have in common.
type service struct {
	client      *http.Client
	useIdentity bool
	credentials *redact.Set
}

// newHTTPClient follows no redirect, since that could carry a token to another host.
func newHTTPClient(transport http.RoundTripper) *http.Client {
	return &http.Client{
		Transport:     transport,
		Timeout:       limits.KeyServiceTimeout.Get(),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func errNoCredentials(entry string) error {
	return fmt.Errorf("no Secret has a %s entry, and the controller runs without --%s", entry, identityFlag)
}

// decryptAnswer covers the answers of Vault and GCP.
type decryptAnswer struct {
	Plaintext []byte
	Error     struct{ Message string }

	Data   struct{ Plaintext []byte }
	Errors []string
}

func postCiphertext(ctx context.Context, client *http.Client, url string, header http.Header, ciphertext string) (*decryptAnswer, error) {
	body, err := json.Marshal(map[string]string{"ciphertext": ciphertext})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer decryptAnswer
	err = json.NewDecoder(io.LimitReader(response.Body, maxAnswer)).Decode(&answer)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server answered %s %s%s", response.Status, answer.Error.Message, strings.Join(answer.Errors, ", "))
	}
	if err != nil {
		return nil, errors.New("the server's answer is not a decrypted key")
	}
	return &answer, nil
}
