package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing/fstest"

	"fairlead.dev/internal/testing/gitserver"
	"fairlead.dev/internal/testing/testregistry"
)

const botEmail = "bot@example.com"

// publisher is a seed's developer, who pushes commits, images and a bundle of manifests.
type publisher struct {
	*rig
	name       string
	repository *gitserver.Repository
	// version counts the pushes to the registry, and image is the newest with its digest.
	version int
	image   string
}

func (p *publisher) start() (err error) {
	if p.repository, err = gitserver.Create(filepath.Join(p.dir, "git", p.name+".git"), filepath.Join(p.dir, "work", p.name)); err != nil {
		return err
	}
	if err := errors.Join(p.pushImages(), p.repository.Write(map[string]string{"pinned/app.yaml": pinnedManifest(p.name, p.image)})); err != nil {
		return err
	}
	_, err = p.repository.Commit("Start")
	return err
}

func (p *publisher) images() string { return p.registry.Host + "/" + p.name }

func (p *publisher) pushImages() error {
	p.version++
	bundle, err := tarball("", map[string]string{"bundle.yaml": manifest("ConfigMap", "bundle", p.version)})
	if err != nil {
		return err
	}
	layer := testregistry.Layer{MediaType: "application/vnd.oci.image.layer.v1.tar+gzip", Content: bundle}
	if _, err := p.registry.Push(p.ctx, p.name+"/bundle:latest", nil, layer); err != nil {
		return err
	}
	tag := fmt.Sprintf("/app:1.%d.0", p.version)
	digest, err := p.registry.Push(p.ctx, p.name+tag, nil, layer)
	p.image = p.images() + tag + "@" + digest
	return err
}

func tarball(prefix string, files map[string]string) ([]byte, error) {
	content := fstest.MapFS{}
	for name, text := range files {
		content[prefix+name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
	}
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	err := errors.Join(archive.AddFS(content), archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

// commit never forces, since the image automation pushes to the same branch.
func (p *publisher) commit(message string, files map[string]string) error {
	if err := errors.Join(p.repository.Remove(modelFolders...), p.repository.Write(files)); err != nil {
		return err
	}
	if err := errors.Join(p.git("add", "--all"), p.git("commit", "--quiet", "--allow-empty", "--message", message)); err != nil {
		return err
	}
	err := p.git("push", "--quiet")
	for tries := 0; err != nil && tries < 10; tries++ {
		if err = p.git("pull", "--quiet", "--rebase"); err == nil {
			err = p.git("push", "--quiet")
		}
	}
	return err
}

func (p *publisher) git(args ...string) error {
	_, err := p.repository.Git(args...)
	return err
}

func (p *publisher) served(args ...string) (string, error) {
	return p.repository.Git(append([]string{"--git-dir", p.repository.Bare}, args...)...)
}

var writtenVersion = regexp.MustCompile(`(?m)^\+.*/app:1\.(\d+)\.0@`)

// checkHistory demands that each of the automation's commits brings a newer image, and that no other commit was lost.
func (p *publisher) checkHistory() error {
	if _, err := p.served("merge-base", "--is-ancestor", p.head(), "main"); err != nil {
		return fmt.Errorf("the developer's last commit is no longer on the branch: %w", err)
	}
	history, err := p.served("log", "--reverse", "--patch", "--format=%x00%h", "--author="+botEmail, "main")
	if err != nil {
		return err
	}
	previous := 1
	for _, commit := range strings.Split(history, "\x00")[1:] {
		version := 0
		if match := writtenVersion.FindStringSubmatch(commit); match != nil {
			version, _ = strconv.Atoi(match[1])
		}
		if version <= previous {
			return fmt.Errorf("after the image 1.%d.0, the automation made a commit with no newer one: %s", previous, commit)
		}
		previous = version
	}
	return nil
}

func (p *publisher) head() string {
	// A failure shows in the command that is given the empty result.
	hash, _ := p.repository.Git("rev-parse", "HEAD")
	return hash
}
