package git

import (
	"bufio"
	"encoding/binary"
	"io"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"

	"fairlead.dev/internal/testing/gitserver"
)

// relaySOCKS serves one SOCKS5 client that asks for an IPv4 address.
func relaySOCKS(near net.Conn) {
	defer func() { _ = near.Close() }()
	in := bufio.NewReader(near)
	read := func(count int) []byte {
		data := make([]byte, count)
		_, _ = io.ReadFull(in, data)
		return data
	}
	read(int(read(2)[1]))
	_, _ = near.Write([]byte{5, 0})
	request := read(10)
	far, err := net.Dial("tcp", netip.AddrPortFrom(netip.AddrFrom4([4]byte(request[4:8])), binary.BigEndian.Uint16(request[8:])).String())
	if err != nil {
		return
	}
	defer func() { _ = far.Close() }()
	_, _ = near.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
	go func() { _, _ = io.Copy(near, far) }()
	_, _ = io.Copy(far, in)
}

func TestASOCKSProxyCarriesHTTPAndSSH(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.commit(t, "a", "1")
	key := filepath.Join(t.TempDir(), "key")
	check(t, exec.Command("ssh-keygen", "-q", "-t", "ecdsa", "-N", "", "-f", key).Run())
	private, err := os.ReadFile(key)
	check(t, err)
	public, err := os.ReadFile(key + ".pub")
	check(t, err)
	sshd, err := gitserver.StartSSH(t.TempDir(), string(public))
	check(t, err)
	defer sshd.Close()

	proxy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = proxy.Close() }()
	var relayed atomic.Int64
	go func() {
		for conn, err := proxy.Accept(); err == nil; conn, err = proxy.Accept() {
			relayed.Add(1)
			go relaySOCKS(conn)
		}
	}()

	for url, secret := range map[string]map[string][]byte{
		f.url:            nil,
		sshd.URL(f.Bare): secretOf("identity", string(private), "known_hosts", sshd.KnownHosts),
	} {
		remote, err := NewRemote(url, secret, secretOf("address", "socks5://"+proxy.Addr().String()))
		check(t, err)
		listing, err := remote.List(t.Context())
		check(t, err)
		listing.Close()
		if relayed.Swap(0) != 1 {
			t.Errorf("%s went past the proxy", url)
		}
	}
}
