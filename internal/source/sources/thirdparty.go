package sources

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/errclass"
)

const (
	thirdPartiesFlag     = "external-artifact-url"
	namespacePlaceholder = "{namespace}"
)

// plainPath has nothing that a server could take for a way up or aside: no escape, no query and no leading dot.
var plainPath = regexp.MustCompile(`^(\w[\w.+@:=-]*/)*\w[\w.+@:=-]*$`)

// ThirdParties are the URLs below which other controllers may publish ExternalArtifacts.
type ThirdParties []string

// BindFlags adds the flag that sets t.
func (t *ThirdParties) BindFlags(flags *pflag.FlagSet) {
	flags.Func(thirdPartiesFlag, "Accept ExternalArtifacts of other controllers that lie below this URL, in which "+
		namespacePlaceholder+" stands for the object's namespace. Can be repeated.", t.add)
}

func (t *ThirdParties) add(prefix string) error {
	parsed, err := url.Parse(prefix)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || parsed.Host == "" || parsed.User != nil || strings.ContainsAny(prefix, "?#") {
		return fmt.Errorf("it must be an HTTP or HTTPS URL with no user and no query, such as http://producer.tools.svc/%s/", namespacePlaceholder)
	}
	*t = append(*t, strings.TrimSuffix(prefix, "/")+"/")
	return nil
}

// admit checks the status of an ExternalArtifact that no generator vouches for.
func (t ThirdParties) admit(ref Ref, source Source) (Source, error) {
	allowed := slices.ContainsFunc(t, func(prefix string) bool {
		rest, found := strings.CutPrefix(source.Artifact.URL, strings.ReplaceAll(prefix, namespacePlaceholder, ref.Namespace))
		return found && plainPath.MatchString(rest)
	})
	if source.Artifact.Digest != "" && !allowed {
		return Source{Artifact: core.Artifact{Digest: source.Artifact.Digest}}, errclass.Terminal(core.AccessDeniedReason, fmt.Errorf(
			"%s does not come from an ArtifactGenerator, and its URL is not a plain path below one that --%s allows", ref, thirdPartiesFlag))
	}
	// Without a path, it passes for no file of the store, and shares no download with one.
	source.Artifact.Path = ""
	return source, nil
}
