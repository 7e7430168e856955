package main

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"fairlead.dev/api/core"
	"fairlead.dev/internal/testing/testenv"
)

func TestANewImageIsCommittedAtOnceAndOnlyItsBytesChange(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const file = "---\r\n# The shop\r\nspec:\r\n     note: >-\r\n        folded\r\n        text\r\n\r\n     image:   %s   # @WHOLE@\r\n     list:\r\n     -   a  # kept"
	p.commit(map[string]string{
		// The image's name has a port, which is no tag.
		"apps/web.yaml":    fmt.Sprintf(file, "@IMAGE@"),
		"apps/values.yaml": "name: x # @NAME@\ntag: old #@TAG@\ndigest: '' # @DIGEST@\n",
		"apps/broken.yaml": "a: [\ntag: 1 # @TAG@\n",
		"apps/others.yaml": "a: 1\nb: x # {\"$imagepolicy\": \"@NS@:typo\"}\nc: x # {\"$imagepolicy\": \"kube-system:web\"}\n",
	})
	first := p.push("1.0.0")
	p.push("not-a-version")
	p.follow(anyVersion)
	p.automate("")
	p.awaitFile("main", "apps/web.yaml", fmt.Sprintf(file, "@IMAGE@:1.0.0@"+first))
	second := p.push("1.1.0")
	p.awaitFile("main", "apps/web.yaml", fmt.Sprintf(file, "@IMAGE@:1.1.0@"+second))
	p.awaitFile("main", "apps/values.yaml", "name: @IMAGE@ # @NAME@\ntag: 1.1.0 #@TAG@\ndigest: '"+second+"' # @DIGEST@\n")

	p.automation(ready[*automationObject]("apps/broken.yaml: it does not parse", "apps/others.yaml:2: the marker", "names no ImagePolicy", "apps/others.yaml:3", "outside the namespace"))
	p.AwaitField("ImageUpdateAutomation/web", "status.lastPushCommit", p.served("rev-parse", "main"))
	p.AwaitEvent("web", "Warning", "apps/broken.yaml")
	log := p.served("log", "-1", "--format=%an <%ae>%n%B", "main")
	for _, want := range []string{"Bot <bot@example.com>\nUpdate web to 1.1.0\n", p.image + ":1.0.0@" + first + " -> " + p.image + ":1.1.0@" + second} {
		if !strings.Contains(log, want) {
			t.Errorf("the commit lacks %q:\n%s", want, log)
		}
	}
	p.wantCommits("main", "3")
	p.served("fsck", "--strict")
}

func TestIdleScansAndRunsMakeNoRequest(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\nb: x # {\"$imagepolicy\": \"@NS@:typo\"}\n"})
	p.push("1.0.0")
	p.follow(anyVersion + ", digestReflectionPolicy: Always, interval: 200ms")
	p.automate("")
	p.Patch("ImageUpdateAutomation/web", "test", "spec: {interval: 200ms}")
	p.AwaitEvent("web", "Pushed")
	p.awaitMore(3, p.runs)
	requests := func() []testenv.Request {
		return env.Requests(func(r testenv.Request) bool { return r.User == controllerUser && r.Namespace == p.Namespace })
	}
	before := len(requests())
	// Times in a status are whole seconds, so this has to span more than one.
	p.awaitMore(7, p.runs)
	p.awaitMore(2, p.scans)
	if news := requests()[before:]; len(news) > 0 {
		t.Errorf("requests while idle: %+v", news)
	}
	p.wantCommits("main", "2")
}

func TestPathSelectorTemplateAndPushOptions(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	const file = "kind: Deployment\nmetadata: {name: shop}\ntag: %s # @TAG@\nother: old # {\"$imagepolicy\": \"@NS@:other:tag\"}\n"
	p.commit(map[string]string{"prod/app.yaml": fmt.Sprintf(file, "1.19"), "test/app.yaml": fmt.Sprintf(file, "1.19")})
	p.served("config", "receive.advertisePushOptions", "true")
	p.hook("pre-receive", `test "$GIT_PUSH_OPTION_0" = ci.variable=FAST`)
	p.push("1.20")
	p.follow("policy: {numerical: {}}")
	p.object("ImagePolicy", "other", "imageRepositoryRef: {name: web}, policy: {numerical: {}}")
	p.Patch("ImagePolicy/web", "test", "metadata: {labels: {stage: prod}}")
	testenv.Await(p.Space, "other", picks("1.20"))
	p.object("ImageUpdateAutomation", "web", `sourceRef: {name: web}, interval: 1h, update: {path: ./prod/}, policySelector: {matchLabels: {stage: prod}},
		git: {push: {options: {ci.variable: FAST}}, commit: {`+author+`, messageTemplateValues: {cluster: prod}, messageTemplate:
		'{{.AutomationObject.Name}} {{upper .Values.cluster}}{{range $object, $changes := .Changed.Objects}} {{$object.Kind}}/{{$object.Name}}{{range $changes}} {{.OldValue}}>{{.NewValue}}{{end}}{{end}}'}}`)
	p.awaitFile("main", "prod/app.yaml", fmt.Sprintf(file, `"1.20"`))
	p.awaitFile("main", "test/app.yaml", fmt.Sprintf(file, "1.19"))
	if got := p.served("log", "-1", "--format=%B", "main"); got != "web PROD Deployment/shop 1.19>1.20" {
		t.Errorf("the message is %q", got)
	}
}

func TestBadInputIsExplainedAndCommitsNothing(t *testing.T) {
	t.Parallel()
	automationSays := func(reason string, fragments ...string) func(*project) {
		return func(p *project) { p.automation(failing[*automationObject](reason, fragments...)) }
	}
	for _, c := range []struct {
		reason, policy, git string
		prepare, expect     func(*project)
	}{
		{reason: "the registry is down", prepare: func(p *project) {
			p.intercept(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { w.WriteHeader(http.StatusBadGateway) })
		}, expect: func(p *project) { p.repository(failing[*repositoryObject]("ReadOperationFailed", "502")) }},
		{reason: "no tag matches", policy: "policy: {semver: {range: 7.x}}", expect: func(p *project) {
			p.policy(failing[*policyObject]("NoMatchingTag", "7.x"))
			p.automation(ready[*automationObject]("ImagePolicy web is left out"))
		}},
		{reason: "the range is none", policy: "policy: {semver: {range: newest}}", expect: func(p *project) { p.policy(failing[*policyObject]("InvalidSpec", "newest")) }},
		{reason: "a hook rejects the push", prepare: func(p *project) { p.hook("pre-receive", "echo main is protected from "+gitToken+"; exit 1") },
			expect: automationSays("GitOperationFailed", "rejected", "main is protected from ***")},
		{reason: "the password is wrong", prepare: func(p *project) { p.secret("git", map[string]string{"username": "bot", "password": gitToken + "-old"}) },
			expect: automationSays("AuthenticationFailed", "wrong password ***")},
		{reason: "the template reads the environment", git: "commit: {" + author + `, messageTemplate: '{{env "HOME"}}'}`, expect: automationSays("InvalidTemplate", `"env" not defined`)},
		{reason: "the template names no field", git: "commit: {" + author + ", messageTemplate: '{{.Updated}}'}", expect: automationSays("InvalidTemplate", "Updated")},
		{reason: "the branch name is none", git: "push: {branch: 'a b'}", expect: automationSays("InvalidSpec", "branch name")},
		{reason: "a tag cannot be pushed to", git: "checkout: {ref: {tag: v1}}", prepare: func(p *project) { p.served("tag", "v1", "main") }, expect: automationSays("InvalidSpec", "push.branch")},
		{reason: "the signing key is none", git: "commit: {" + author + ", signingKey: {secretRef: {name: git}}}", expect: automationSays("SigningFailed", "git.asc")},
	} {
		t.Run(c.reason, func(t *testing.T) {
			t.Parallel()
			p := newProject(t)
			p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
			p.push("1.0.0")
			if c.prepare != nil {
				c.prepare(p)
			}
			p.follow(cmp.Or(c.policy, anyVersion))
			p.automate(c.git)
			c.expect(p)
			p.rerun()
			p.wantCommits("--all", "1")
			if slices.ContainsFunc(append(p.Events("web"), process.Logs()), func(text string) bool { return strings.Contains(text, gitToken) }) {
				t.Error("an event or the log holds the password")
			}
		})
	}
}

func TestEachKindSuspendsByAnnotation(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	p.commit(map[string]string{"app.yaml": "tag: 0.1.0 # @TAG@\n"})
	p.push("1.0.0")
	p.follow(anyVersion)
	p.automate("")
	p.awaitFile("main", "app.yaml", "tag: 1.0.0 # @TAG@\n")
	for _, kind := range []string{"ImageRepository", "ImagePolicy", "ImageUpdateAutomation"} {
		p.Annotate(kind+"/web", core.SuspendAnnotation, "freeze")
	}
	p.repository(testenv.Condition[*repositoryObject](core.SuspendedCondition, metav1.ConditionTrue, "", "freeze"))
	p.policy(testenv.Condition[*policyObject](core.SuspendedCondition, metav1.ConditionTrue, "", "freeze"))
	p.automation(testenv.Condition[*automationObject](core.SuspendedCondition, metav1.ConditionTrue, "", "freeze"))
	p.push("1.1.0")
	p.WantField("ImageRepository/web", "status.lastScanResult.tagCount", "1")

	p.Annotate("ImageRepository/web", core.SuspendAnnotation, testenv.Removed)
	p.repository(ready[*repositoryObject]("2 tags"))
	p.awaitMore(2, p.scans)
	p.WantField("ImagePolicy/web", "status.latestRef.tag", "1.0.0")

	p.Annotate("ImagePolicy/web", core.SuspendAnnotation, testenv.Removed)
	p.policy(picks("1.1.0"))
	p.awaitMore(2, p.scans)
	p.wantCommits("main", "2")

	p.Annotate("ImageUpdateAutomation/web", core.SuspendAnnotation, testenv.Removed)
	p.awaitFile("main", "app.yaml", "tag: 1.1.0 # @TAG@\n")

	// A rollback by hand stands while the policy is suspended.
	p.Annotate("ImagePolicy/web", core.SuspendAnnotation, "bad release")
	p.automation(ready[*automationObject]("it is suspended"))
	p.commit(map[string]string{"app.yaml": "tag: 1.0.0 # @TAG@\n"})
	p.rerun()
	p.wantCommits("main", "4")
}
