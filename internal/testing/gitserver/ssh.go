package gitserver

import (
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSHServer is OpenSSH's sshd on loopback. It lets the current user in with the
// keys that it was given.
type SSHServer struct {
	// KnownHosts is the server's line for a known_hosts file.
	KnownHosts string

	user     string
	listener net.Listener
	running  sync.WaitGroup
}

// StartSSH keeps its host key, settings and sshd.log in dir. authorizedKeys is
// in the form of an authorized_keys file.
func StartSSH(dir, authorizedKeys string) (*SSHServer, error) {
	program, err := findSSHD()
	if err != nil {
		return nil, err
	}
	account, err := user.Current()
	if err != nil {
		return nil, err
	}
	if os.Geteuid() == 0 {
		// Only as root does sshd need this folder, which its service would have made.
		if err := os.MkdirAll("/run/sshd", 0o755); err != nil {
			return nil, err
		}
	}
	config, hostKey, err := configureSSHD(dir, authorizedKeys)
	if err != nil {
		return nil, err
	}
	if output, err := exec.Command(program, "-t", "-f", config).CombinedOutput(); err != nil {
		return nil, fmt.Errorf("sshd refuses its settings: %w: %s", err, output)
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	server := &SSHServer{
		KnownHosts: knownhosts.Line([]string{listener.Addr().String()}, hostKey) + "\n",
		user:       account.Username,
		listener:   listener,
	}
	server.running.Go(func() { server.accept(listener, program, "-i", "-f", config, "-E", filepath.Join(dir, "sshd.log")) })
	return server, nil
}

// URL is the address of the bare repository at an absolute path.
func (s *SSHServer) URL(bare string) string {
	return "ssh://" + s.user + "@" + s.listener.Addr().String() + filepath.ToSlash(bare)
}

// Close stops listening and waits until the clients have hung up.
func (s *SSHServer) Close() {
	_ = s.listener.Close()
	s.running.Wait()
}

// accept starts one sshd for each connection, as inetd does. So there is no port
// to guess, no start to wait for, and no daemon to outlive a crashed test.
func (s *SSHServer) accept(listener *net.TCPListener, program string, args ...string) {
	for {
		conn, err := listener.AcceptTCP()
		if err != nil {
			return
		}
		socket, err := conn.File()
		_ = conn.Close()
		if err != nil {
			continue
		}
		command := exec.Command(program, args...)
		command.Stdin, command.Stdout = socket, socket
		if command.Start() == nil {
			s.running.Go(func() { _ = command.Wait() })
		}
		_ = socket.Close()
	}
}

func findSSHD() (string, error) {
	// An ordinary user's PATH seldom has sbin.
	for _, name := range []string{"sshd", "/usr/sbin/sshd"} {
		if program, err := exec.LookPath(name); err == nil {
			return filepath.Abs(program)
		}
	}
	return "", errors.New("sshd is not installed; it is in the package openssh-server")
}

func configureSSHD(dir, authorizedKeys string) (config string, hostKey ssh.PublicKey, err error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return "", nil, err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return "", nil, err
	}
	settings := fmt.Sprintf(`HostKey %q
AuthorizedKeysFile %q
AuthenticationMethods publickey
DisableForwarding yes
PermitUserRC no
StrictModes no
SetEnv %q %s
`, filepath.Join(dir, "host_key"), filepath.Join(dir, "authorized_keys"), "PATH="+os.Getenv("PATH"), strings.Join(isolation(), " "))
	for name, content := range map[string]string{
		"host_key": string(pem.EncodeToMemory(block)), "authorized_keys": authorizedKeys, "sshd_config": settings,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return "", nil, err
		}
	}
	hostKey, err = ssh.NewPublicKey(public)
	return filepath.Join(dir, "sshd_config"), hostKey, err
}
