package forge

import (
	"context"
	"net/http"

	gitlab "gitlab.com/gitlab-org/api/client-go/v3"

	imagev1 "fairlead.dev/api/image/v1"
)

type gitLabService struct {
	merges  gitlab.MergeRequestsServiceInterface
	project string
}

func newGitLab(httpClient *http.Client, address, token, project string) (service, error) {
	// The library's retries would hold a worker.
	client, err := gitlab.NewClient(token, gitlab.WithBaseURL(address), gitlab.WithHTTPClient(httpClient), gitlab.WithoutRetries())
	if err != nil {
		return nil, err
	}
	return &gitLabService{merges: client.MergeRequests, project: project}, nil
}

func (s *gitLabService) list(ctx context.Context, branches Branches) ([]Request, error) {
	merges, _, err := s.merges.ListProjectMergeRequests(s.project, &gitlab.ListProjectMergeRequestsOptions{
		State: new("all"), SourceBranch: &branches.Head, TargetBranch: &branches.Base, OrderBy: new("created_at"), Sort: new("desc"),
		ListOptions: gitlab.ListOptions{PerPage: 50},
	}, gitlab.WithContext(ctx))
	var requests []Request
	for _, merge := range merges {
		// Anyone can ask to merge a fork's branch of the same name.
		if (Branches{merge.SourceBranch, merge.TargetBranch}) == branches && merge.SourceProjectID == merge.TargetProjectID {
			requests = append(requests, fromGitLab(merge))
		}
	}
	return requests, err
}

func (s *gitLabService) create(ctx context.Context, branches Branches, title, body string) (Request, error) {
	merge, _, err := s.merges.CreateMergeRequest(s.project, &gitlab.CreateMergeRequestOptions{
		Title: &title, Description: &body, SourceBranch: &branches.Head, TargetBranch: &branches.Base, RemoveSourceBranch: new(true),
	}, gitlab.WithContext(ctx))
	if err != nil {
		return Request{}, err
	}
	return fromGitLab(&merge.BasicMergeRequest), nil
}

func (s *gitLabService) edit(ctx context.Context, request Request) error {
	change := &gitlab.UpdateMergeRequestOptions{Title: &request.title, Description: &request.body}
	if !request.isOpen() {
		change.StateEvent = new("close")
	}
	_, _, err := s.merges.UpdateMergeRequest(s.project, request.number, change, gitlab.WithContext(ctx))
	return err
}

func fromGitLab(merge *gitlab.BasicMergeRequest) Request {
	// A request is locked while it is being merged.
	state := stateOf(merge.State == "opened" || merge.State == "locked", merge.State == "merged")
	return Request{imagev1.PullRequestStatus{URL: merge.WebURL, State: state}, merge.IID, merge.Title, merge.Description}
}
