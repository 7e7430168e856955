// Command dist packs built programs into the files of a release. The same input always gives the same bytes.
// It runs in the repository's root, and `make dist` calls it.
//
//	dist --version TAG --install FILE --licenses FILE --out DIR OS/ARCH=DIR...
package main

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"fairlead.dev/hack/internal/pack"
)

var (
	imageTag     = regexp.MustCompile(`^\w[\w.-]{0,127}$`)
	imageLine    = regexp.MustCompile(`(image: ` + pack.ImagePrefix + `([a-z-]+)):(\S+)`)
	platformWord = regexp.MustCompile(`^(\w+)/(\w+)=(.+)$`)
)

type options struct {
	version, install, licenses, out string
	source                          fs.FS
	// platforms holds words of the form OS/ARCH=DIR.
	platforms []string
}

// platform is one system, and the folder with the programs that were built for it.
type platform struct{ os, arch, dir string }

func main() {
	opts := options{source: os.DirFS(".")}
	flag.StringVar(&opts.version, "version", "", "The version that the programs were built with.")
	flag.StringVar(&opts.install, "install", "", "The manifests that the built fairlead command exports.")
	flag.StringVar(&opts.licenses, "licenses", "", "The licences of the programs' dependencies.")
	flag.StringVar(&opts.out, "out", "", "The folder for the release.")
	flag.Parse()
	opts.platforms = flag.Args()
	if err := run(opts, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "dist:", err)
		os.Exit(1)
	}
}

func run(opts options, out io.Writer) error {
	files, err := release(opts)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(opts.out, 0o755); err != nil {
		return err
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if err := os.WriteFile(filepath.Join(opts.out, name), files[name], 0o644); err != nil {
			return err
		}
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(files[name]), name)
		_, _ = fmt.Fprintln(out, "Wrote", filepath.Join(opts.out, name))
	}
	return os.WriteFile(filepath.Join(opts.out, "SHA256SUMS"), sums, 0o644)
}

// release returns the content of each file, by name.
func release(opts options) (map[string][]byte, error) {
	if !imageTag.MatchString(opts.version) {
		return nil, fmt.Errorf("the version %q cannot be an image tag; give one such as v1.2.3 or v1.2.3-rc.1", opts.version)
	}
	platforms, err := parsePlatforms(opts.platforms)
	if err != nil {
		return nil, err
	}
	install, controllers, err := readInstall(opts)
	if err != nil {
		return nil, err
	}
	licenses, err := readLicenses(opts)
	if err != nil {
		return nil, err
	}

	files, stem := map[string][]byte{"install.yaml": install}, "fairlead_"+opts.version+"_"
	for _, p := range platforms {
		content, err := commandFiles(opts, p)
		if err != nil {
			return nil, err
		}
		name := stem + p.os + "_" + p.arch
		if files[name+".tar.gz"], err = tarball(name, content, licenses); err != nil {
			return nil, err
		}
	}
	schemas, err := schemaFiles(opts.source)
	if err != nil {
		return nil, err
	}
	if files[stem+"schemas.tar.gz"], err = tarball("fairlead-schemas", schemas, pack.Files{"LICENSE": licenses["LICENSE"]}); err != nil {
		return nil, err
	}
	if linux := slices.DeleteFunc(platforms, func(p platform) bool { return p.os != "linux" }); len(linux) > 0 {
		files[stem+"images.tar"], err = imageArchive(controllers, linux, opts.version, licenses)
	}
	return files, err
}

func parsePlatforms(words []string) ([]platform, error) {
	if len(words) == 0 {
		return nil, errors.New("name at least one platform")
	}
	var platforms []platform
	for _, word := range slices.Sorted(slices.Values(words)) {
		match := platformWord.FindStringSubmatch(word)
		if match == nil {
			return nil, fmt.Errorf("%q is not OS/ARCH=DIR", word)
		}
		platforms = append(platforms, platform{os: match[1], arch: match[2], dir: match[3]})
	}
	return platforms, nil
}

// readInstall also returns the programs whose images the manifests name.
func readInstall(opts options) (install []byte, controllers []string, err error) {
	if install, err = os.ReadFile(opts.install); err != nil {
		return nil, nil, err
	}
	for _, match := range imageLine.FindAllStringSubmatch(string(install), -1) {
		if match[3] != opts.version {
			return nil, nil, fmt.Errorf("%s names %s at %s, but the release is %s", opts.install, match[2], match[3], opts.version)
		}
		controllers = append(controllers, match[2])
	}
	if len(controllers) == 0 {
		return nil, nil, fmt.Errorf("%s names no image", opts.install)
	}
	return install, controllers, nil
}

func readLicenses(opts options) (pack.Files, error) {
	others, err := os.ReadFile(opts.licenses)
	if err != nil {
		return nil, err
	}
	files := pack.Files{"THIRD_PARTY_LICENSES": {Content: others}}
	return files, files.Add(".", opts.source, "LICENSE")
}

// commandFiles holds the manual and the overlays too, for those who have no checkout.
func commandFiles(opts options, p platform) (pack.Files, error) {
	program, err := os.ReadFile(filepath.Join(p.dir, "fairlead"))
	if err != nil {
		return nil, err
	}
	files := pack.Files{"fairlead": {Content: program, Executable: true}}
	for _, name := range []string{"README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs", "examples", "manifests"} {
		if err := files.Add(".", opts.source, name); err != nil {
			return nil, err
		}
	}
	for name, file := range files {
		if strings.HasPrefix(name, "manifests/") {
			files[name] = pack.File{Content: imageLine.ReplaceAll(file.Content, []byte("${1}:"+opts.version))}
		}
	}
	return files, nil
}

// tarball puts all the files into one folder, and compresses that.
func tarball(folder string, sets ...pack.Files) ([]byte, error) {
	all := pack.Files{}
	for _, files := range sets {
		for name, file := range files {
			all[path.Join(folder, name)] = file
		}
	}
	var archive bytes.Buffer
	compressor := gzip.NewWriter(&archive)
	err := errors.Join(all.Tar(compressor), compressor.Close())
	return archive.Bytes(), err
}
