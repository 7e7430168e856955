package git

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/net/proxy"

	"fairlead.dev/internal/redact"
)

func parseProxy(secret map[string][]byte, secrets *redact.Set) (*url.URL, error) {
	if secret == nil {
		return nil, nil
	}
	address := strings.TrimSpace(string(secret[addressKey]))
	if address == "" {
		return nil, fmt.Errorf("the proxy Secret has no %q entry", addressKey)
	}
	location, err := url.Parse(address)
	if err != nil || location.Hostname() == "" || strings.Contains(location.Path+location.RawQuery+location.Fragment, "@") ||
		!slices.Contains([]string{"http", "https", "socks5", "socks5h"}, location.Scheme) {
		return nil, errors.New("the proxy's address must be a URL that starts with http://, https:// or socks5://")
	}
	if username := strings.TrimRight(string(secret[usernameKey]), "\r\n"); username != "" {
		location.User = url.UserPassword(username, strings.TrimRight(string(secret[passwordKey]), "\r\n"))
	}
	password, _ := location.User.Password()
	secrets.AddLogin(location.User.Username(), password)
	return location, nil
}

// dial opens a TCP connection to the remote, through its proxy if it has one.
func (r *Remote) dial(ctx context.Context) (net.Conn, error) {
	address := hostAndPort(r.url)
	if r.proxy == nil {
		return proxy.Dial(ctx, "tcp", address)
	}
	if strings.HasPrefix(r.proxy.Scheme, "http") {
		return r.tunnel(ctx, address)
	}
	dialer, err := proxy.FromURL(r.proxy, proxy.Direct)
	if err != nil {
		return nil, err
	}
	socks, ok := dialer.(proxy.ContextDialer)
	if !ok {
		return nil, fmt.Errorf("a %s proxy is not supported", r.proxy.Scheme)
	}
	return socks.DialContext(ctx, "tcp", address)
}

// tunnel asks an HTTP proxy for a connection to address.
func (r *Remote) tunnel(ctx context.Context, address string) (net.Conn, error) {
	var dialer proxy.ContextDialer = &net.Dialer{}
	if r.proxy.Scheme == "https" {
		roots, err := r.trustedCAs()
		if err != nil {
			return nil, err
		}
		dialer = &tls.Dialer{Config: &tls.Config{RootCAs: roots}}
	}
	conn, err := dialer.DialContext(ctx, "tcp", hostAndPort(r.proxy))
	if err != nil {
		return nil, fmt.Errorf("proxy: %w", err)
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	tunnel := &bufferedConn{Conn: conn, reader: bufio.NewReader(conn)}
	if err := tunnel.request(address, r.proxy.User); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("proxy: %w", err)
	}
	return tunnel, nil
}

// bufferedConn keeps what the server sent right behind the proxy's answer.
type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c *bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *bufferedConn) request(address string, user *url.Userinfo) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	if err := request.Write(c.Conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.reader, request) //nolint:bodyclose // The body is the tunnel.
	if err != nil {
		return err
	}
	return tunnelRefusal(response)
}

func tunnelRefusal(response *http.Response) error {
	switch response.StatusCode {
	case http.StatusOK:
		return nil
	case http.StatusProxyAuthRequired:
		return fmt.Errorf("%w: %s", ErrAuthentication, response.Status)
	}
	return errors.New(response.Status)
}
