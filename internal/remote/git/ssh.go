package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/sideband"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
)

func (r *Remote) useSSH() error {
	for _, key := range []string{identityKey, knownHostsKey} {
		if len(bytes.TrimSpace(r.secret[key])) == 0 {
			return fmt.Errorf("an ssh:// URL needs a Secret with %q and %q, and %q is missing", identityKey, knownHostsKey, key)
		}
	}
	signer, err := r.sshSigner()
	if err != nil {
		return err
	}
	hosts, err := parseKnownHosts(r.secret[knownHostsKey])
	if err != nil {
		return err
	}
	config := &ssh.ClientConfig{
		User:            "git",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: checkHostKey(hosts),
		// Otherwise the server may present a type of key that known_hosts does not list.
		HostKeyAlgorithms: hosts.HostKeyAlgorithms(hostAndPort(r.url)),
	}
	if user := r.line(usernameKey); user != "" {
		config.User = user
	}
	r.connect = func(ctx context.Context) (connection, error) {
		return r.connectSSH(ctx, config, transport.UploadPackServiceName)
	}
	r.connectToPush = func(ctx context.Context) (pushConnection, error) {
		return r.connectSSH(ctx, config, transport.ReceivePackServiceName)
	}
	return nil
}

func (r *Remote) sshSigner() (ssh.Signer, error) {
	identity := bytes.ReplaceAll(r.secret[identityKey], []byte("\r\n"), []byte("\n"))
	signer, err := ssh.ParsePrivateKey(identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		if r.line(passwordKey) == "" {
			return nil, fmt.Errorf("the Secret's %q needs a passphrase in %q", identityKey, passwordKey)
		}
		signer, err = ssh.ParsePrivateKeyWithPassphrase(identity, []byte(r.line(passwordKey)))
	}
	if err != nil {
		return nil, fmt.Errorf("the Secret's %q is not a usable private key: %w", identityKey, err)
	}
	return signer, nil
}

// parseKnownHosts goes through a file because the parser reads nothing else.
// Host keys are public.
func parseKnownHosts(content []byte) (*knownhosts.HostKeyDB, error) {
	file, err := os.CreateTemp("", "known_hosts")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(content)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	hosts, err := knownhosts.NewDB(file.Name())
	if err != nil {
		_, place, _ := strings.Cut(err.Error(), file.Name()+":")
		line, _, _ := strings.Cut(place, ":")
		return nil, fmt.Errorf("line %s of the Secret's %q is not a host with its key", line, knownHostsKey)
	}
	return hosts, nil
}

func checkHostKey(hosts *knownhosts.HostKeyDB) ssh.HostKeyCallback {
	return func(host string, address net.Addr, key ssh.PublicKey) error {
		err := hosts.HostKeyCallback()(host, address, key)
		switch {
		case err == nil:
			return nil
		case knownhosts.IsHostUnknown(err):
			return fmt.Errorf("%w: %s has no entry for %s", ErrAuthentication, knownHostsKey, knownhosts.Normalize(host))
		case knownhosts.IsHostKeyChanged(err):
			return fmt.Errorf("%w: the host key %s is not the one in %s", ErrAuthentication, ssh.FingerprintSHA256(key), knownHostsKey)
		}
		return fmt.Errorf("%w: %s rejects the host key: %w", ErrAuthentication, knownHostsKey, err)
	}
}

// sshConnection replaces go-git's SSH transport, which reads ~/.ssh/config and
// cannot be cancelled while it connects. It lives by the context it was made with.
type sshConnection struct {
	conn    net.Conn
	release func() bool
	stdin   io.WriteCloser
	stdout  io.Reader
	stderr  io.Reader
}

func (r *Remote) connectSSH(ctx context.Context, config *ssh.ClientConfig, service string) (*sshConnection, error) {
	conn, err := r.dial(ctx)
	if err != nil {
		return nil, err
	}
	c := &sshConnection{conn: conn, release: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	// ssh://host/~user/repository is relative to a home directory, as it is for git.
	path := r.url.Path
	if strings.HasPrefix(path, "/~") {
		path = path[1:]
	}
	command := service + " '" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	if err := c.start(hostAndPort(r.url), config, command); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *sshConnection) start(address string, config *ssh.ClientConfig, command string) error {
	conn, channels, requests, err := ssh.NewClientConn(c.conn, address, config)
	if err != nil {
		if strings.Contains(err.Error(), "unable to authenticate") {
			return fmt.Errorf("%w: the server does not accept this SSH key for user %s", ErrAuthentication, config.User)
		}
		return err
	}
	session, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return err
	}
	if c.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	if c.stdout, err = session.StdoutPipe(); err != nil {
		return err
	}
	if c.stderr, err = session.StderrPipe(); err != nil {
		return err
	}
	return session.Start(command)
}

func (c *sshConnection) AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error) {
	refs := packp.NewAdvRefs()
	err := refs.Decode(limitListing(c.stdout))
	switch {
	case errors.Is(err, packp.ErrEmptyInput):
		text, _ := io.ReadAll(io.LimitReader(c.stderr, maxExplanation+1))
		return nil, errors.New("the server hung up" + quote(text))
	case errors.Is(err, packp.ErrEmptyAdvRefs), err == nil && refs.IsEmpty():
		return nil, transport.ErrEmptyRemoteRepository
	}
	return refs, err
}

func (c *sshConnection) UploadPack(_ context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	var message bytes.Buffer
	err := errors.Join(
		request.UploadRequest.Encode(&message),
		request.UploadHaves.Encode(&message, false),
		pktline.NewEncoder(&message).EncodeString("done\n"))
	if err != nil {
		return nil, err
	}
	stdin := c.stdin
	c.stdin = nil
	if _, err := message.WriteTo(stdin); err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	return response, response.Decode(io.NopCloser(c.stdout))
}

func (c *sshConnection) ReceivePack(_ context.Context, request *packp.ReferenceUpdateRequest) (*packp.ReportStatus, error) {
	stdin := c.stdin
	c.stdin = nil
	if err := errors.Join(request.Encode(stdin), stdin.Close()); err != nil {
		return nil, err
	}
	answer := c.stdout
	if request.Capabilities.Supports(capability.Sideband64k) {
		bands := sideband.NewDemuxer(sideband.Sideband64k, answer)
		bands.Progress, answer = request.Progress, bands
	}
	report := packp.NewReportStatus()
	if err := report.Decode(answer); err != nil {
		return nil, err
	}
	return report, report.Error()
}

func (c *sshConnection) Close() error {
	if c.stdin != nil {
		// "I want nothing" keeps an error out of the server's log.
		_, _ = c.stdin.Write(pktline.FlushPkt)
	}
	c.release()
	return c.conn.Close()
}
