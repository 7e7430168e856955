package git

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"fairlead.dev/internal/limits"
)

// spoolPack saves a pack to a file without a name, and refuses it as soon as it announces too much.
// go-git unpacks each object in memory and cannot be interrupted, and a few bytes can stand for gigabytes.
func spoolPack(dir string, pack io.Reader) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	spool, err := os.CreateTemp(dir, "pack")
	if err != nil {
		return nil, err
	}
	saved := bufio.NewWriterSize(spool, 64<<10)
	if err = os.Remove(spool.Name()); err == nil {
		err = checkPack(io.TeeReader(pack, saved))
	}
	if err == nil {
		// The checksum follows the last object.
		_, err = io.Copy(saved, pack)
	}
	if err == nil {
		err = saved.Flush()
	}
	if err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		return nil, errors.Join(err, spool.Close())
	}
	return spool, nil
}

func checkPack(pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if int64(count) > limits.GitObjects.Get() {
		return fmt.Errorf("the download is %w: it holds more than %s", ErrTooLarge, limits.GitObjects.Stated())
	}
	var total int64
	for range count {
		size, err := checkObject(scanner)
		if err != nil {
			return err
		}
		if total += size; total > limits.GitUnpackedBytes.Get() {
			return fmt.Errorf("the download is %w: it unpacks to more than %s", ErrTooLarge, limits.GitUnpackedBytes.Stated())
		}
	}
	return nil
}

// checkObject reads past the next object, and returns its size. The scanner holds an object to the size that it announces.
func checkObject(scanner *packfile.Scanner) (int64, error) {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return 0, err
	}
	size := uint64(header.Length)
	if size <= uint64(limits.GitObjectBytes.Get()) {
		var start deltaStart
		if _, _, err := scanner.NextObject(&start); err != nil {
			return 0, err
		}
		if header.Type.IsDelta() {
			result, valid := start.resultSize()
			if !valid {
				return 0, fmt.Errorf("%w: a delta has no size", packfile.ErrMalformedPackFile)
			}
			size = max(size, result)
		}
	}
	if size > uint64(limits.GitObjectBytes.Get()) {
		return 0, fmt.Errorf("a file of %d bytes is %w, even if it is ignored: the limit is %s", size, ErrTooLarge, limits.GitObjectBytes.Stated())
	}
	return int64(size), nil
}

// deltaStart keeps the first bytes written to it. A delta begins with the sizes of its base and its result.
type deltaStart struct {
	bytes  [2 * binary.MaxVarintLen64]byte
	length int
}

func (d *deltaStart) Write(p []byte) (int, error) {
	d.length += copy(d.bytes[d.length:], p)
	return len(p), nil
}

func (d *deltaStart) resultSize() (size uint64, valid bool) {
	_, skip := binary.Uvarint(d.bytes[:d.length])
	if skip <= 0 {
		return 0, false
	}
	size, read := binary.Uvarint(d.bytes[skip:d.length])
	return size, read > 0
}
