package sources

import (
	"testing"

	"fairlead.dev/api/core"
)

func TestAThirdPartyStaysBelowItsNamespacesURL(t *testing.T) {
	var allowed ThirdParties
	if err := allowed.add("http://producer.test/files/{namespace}"); err != nil {
		t.Fatal(err)
	}
	for address, want := range map[string]bool{
		"http://producer.test/files/team/app/1.0.tar.gz":     true,
		"http://producer.test/files/team-b/app.tar.gz":       false,
		"http://producer.test/files/team/../b/app.tar.gz":    false,
		"http://producer.test/files/team/%2e%2e/b/a.tar.gz":  false,
		"http://producer.test/files/team/a?file=../b":        false,
		"http://producer.test.example/files/team/app.tar.gz": false,
		"": false,
	} {
		got, err := allowed.admit(Ref{Namespace: "team"}, Source{Artifact: core.Artifact{URL: address, Digest: "sha256:0", Path: "gitrepository/b/app/0.tar.gz"}})
		if (err == nil) != want || got.Artifact.Path != "" {
			t.Errorf("%s: %+v, %v", address, got.Artifact, err)
		}
	}
	for _, prefix := range []string{"", "producer.test", "file:///data", "http://user@producer.test/", "http://producer.test/?ns="} {
		if allowed.add(prefix) == nil {
			t.Errorf("the flag takes %q", prefix)
		}
	}
}
