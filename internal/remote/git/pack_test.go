package git

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"fairlead.dev/internal/limits"
)

// packOf makes a pack that announces count objects.
func packOf(count uint32, objects ...[]byte) []byte {
	return append(binary.BigEndian.AppendUint32([]byte("PACK\x00\x00\x00\x02"), count), bytes.Join(objects, nil)...)
}

func packed(kind plumbing.ObjectType, size int, content []byte) []byte {
	out := bytes.NewBuffer(binary.AppendUvarint([]byte{0x80 | byte(kind)<<4 | byte(size&15)}, uint64(size>>4)))
	if kind == plumbing.REFDeltaObject {
		out.Write(plumbing.ZeroHash[:])
	}
	zipped := zlib.NewWriter(out)
	_, _ = zipped.Write(content)
	_ = zipped.Close()
	return out.Bytes()
}

func deltaTo(size uint64) []byte {
	delta := binary.AppendUvarint([]byte{1}, size)
	return packed(plumbing.REFDeltaObject, len(delta), delta)
}

var oversizedPacks = []struct {
	reason string
	pack   []byte
	want   string
}{
	{"A large file is refused by its header.", packOf(1, packed(plumbing.BlobObject, 1<<30, nil)), "--max-git-object-bytes"},
	{"A small delta can stand for a large file.", packOf(1, deltaTo(1<<30)), "--max-git-object-bytes"},
	{"A size cannot wrap around.", packOf(1, deltaTo(1<<63)), "--max-git-object-bytes"},
	{"Deltas add up.", packOf(200, bytes.Repeat(deltaTo(100<<20), 200)), "--max-git-unpacked-bytes"},
	{"Each object costs memory.", packOf(50_000_000), "--max-git-objects"},
	{"A file cannot be larger than it says.", packOf(1, packed(plumbing.BlobObject, 1, make([]byte, 1000))), "exceeds declared size"},
}

func TestAPackThatWouldFillTheMemoryIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, test := range oversizedPacks {
		if _, err := spoolPack(dir, bytes.NewReader(test.pack)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s Got %v, want %q", test.reason, err, test.want)
		}
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}

// It changes a limit, so it cannot run in parallel.
func TestALargeFileIsRefusedInFreshAndIncrementalFetches(t *testing.T) {
	defer func(original string) { check(t, limits.GitObjectBytes.Set(original)) }(limits.GitObjectBytes.String())
	check(t, limits.GitObjectBytes.Set("100k"))
	f := newFixture(t)
	small := strings.Repeat("a line of text\n", 5000)
	f.commit(t, "a", small)
	check(t, f.expect(t, "user", nil, "a", small))
	f.commit(t, "a", small+small)
	for _, token := range []map[string][]byte{nil, {tokenKey: []byte("another-clone")}} {
		if err := f.expect(t, "user", token, "a", ""); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), "150000 bytes") {
			t.Errorf("got %v", err)
		}
	}
	f.commit(t, "a", "small again")
	check(t, f.expect(t, "user", nil, "a", "small again"))
}

func FuzzAPackThatIsCutShortIsNeverTaken(f *testing.F) {
	f.Add(packOf(2, packed(plumbing.BlobObject, 1, []byte("a")), deltaTo(5)))
	for _, test := range oversizedPacks {
		f.Add(test.pack)
	}
	f.Fuzz(func(t *testing.T, pack []byte) {
		if checkPack(bytes.NewReader(pack)) != nil {
			return
		}
		// No object takes less than a header and an empty zlib stream.
		if count := int(binary.BigEndian.Uint32(pack[8:])); len(pack) < 12+9*count {
			t.Errorf("%d bytes passed for %d objects", len(pack), count)
		}
	})
}
