package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
)

// Customers run servers below amazonaws.com too, so a suffix would not do. A
// region becomes part of the token service's host name.
const awsRegion = `([a-z]{2}(?:-gov)?-[a-z]+-\d+)`

var (
	ecrHost    = regexp.MustCompile(`^\d{12}\.dkr[.-]ecr(-fips)?\.` + awsRegion + `\.(?:amazonaws\.com(\.cn)?|on\.aws)$`)
	s3Host     = regexp.MustCompile(`^s3(?:(?:-fips)?(?:\.dualstack)?\.` + awsRegion + `)?\.amazonaws\.com(?:\.cn)?$`)
	regionForm = regexp.MustCompile(`^` + awsRegion + `$`)
)

type awsIdentity struct {
	mu sync.Mutex
	// byRegion has a provider for each region, which asks that region's STS.
	byRegion map[string]aws.CredentialsProvider
}

func (a *awsIdentity) provider(ctx context.Context, region string) (aws.CredentialsProvider, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byRegion[region] == nil {
		own, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(region), config.WithLogger(logging.Nop{}),
			config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewalMargin }))
		if err != nil {
			return nil, err
		}
		if a.byRegion == nil {
			a.byRegion = map[string]aws.CredentialsProvider{}
		}
		a.byRegion[region] = own.Credentials
	}
	return a.byRegion[region], nil
}

func (a *awsIdentity) credentials(ctx context.Context, region string) (keys aws.Credentials, err error) {
	provider, err := a.provider(ctx, region)
	if err == nil {
		keys, err = provider.Retrieve(ctx)
	}
	// The whole error has a request id, which would change the status at every retry.
	if answer, ok := errors.AsType[smithy.APIError](err); ok {
		err = fmt.Errorf("%s: %s", answer.ErrorCode(), answer.ErrorMessage())
	}
	if err != nil {
		return aws.Credentials{}, fmt.Errorf("loading the controller's AWS identity: %w", err)
	}
	return keys, nil
}

// S3Credentials returns the keys to sign with, if endpoint is Amazon S3. region may be empty.
func (i *Identity) S3Credentials(ctx context.Context, endpoint, region string) (aws.Credentials, error) {
	match := s3Host.FindStringSubmatch(endpoint)
	if match == nil {
		return aws.Credentials{}, fmt.Errorf("%s is not an endpoint of Amazon S3, so the controller's identity is not sent there", endpoint)
	}
	if region = cmp.Or(region, match[1], "us-east-1"); !regionForm.MatchString(region) {
		return aws.Credentials{}, fmt.Errorf("%q is not a region of AWS", region)
	}
	return i.aws.credentials(ctx, region)
}

func (i *Identity) ecr(host string) *issuer {
	match := ecrHost.FindStringSubmatch(host)
	if match == nil {
		return nil
	}
	fips, region, china := match[1], match[2], match[3]
	service := "api.ecr." + region + ".amazonaws.com" + china
	if fips != "" {
		service = "ecr-fips." + region + ".amazonaws.com"
	}
	return &issuer{key: service, issue: func(ctx context.Context) (token, error) { return i.ecrToken(ctx, service, region) }}
}

// ecrToken makes ECR's one call with the SDK's signer, which spares linking its whole client.
func (i *Identity) ecrToken(ctx context.Context, service, region string) (token, error) {
	keys, err := i.aws.credentials(ctx, region)
	if err != nil {
		return token{}, err
	}
	const body = "{}"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+service+"/", strings.NewReader(body))
	if err != nil {
		return token{}, err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	request.Header.Set("X-Amz-Target", "AmazonEC2ContainerRegistry_V20150921.GetAuthorizationToken")
	if err := v4.NewSigner().SignHTTP(ctx, keys, request, fmt.Sprintf("%x", sha256.Sum256([]byte(body))), "ecr", region, time.Now()); err != nil {
		return token{}, err
	}
	var answer struct {
		Data []struct {
			Token     []byte  `json:"authorizationToken"`
			ExpiresAt float64 `json:"expiresAt"`
		} `json:"authorizationData"`
	}
	if err := i.call(request, &answer); err != nil {
		return token{}, err
	}
	for _, data := range answer.Data {
		if username, password, found := strings.Cut(string(data.Token), ":"); found {
			return token{username, password, time.Unix(int64(data.ExpiresAt), 0)}, nil
		}
	}
	return token{}, errNoToken(request)
}
