package decrypt

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/kms"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	sopskms "github.com/getsops/sops/v3/kms"
	"go.yaml.in/yaml/v3"
)

const awsEntry = "sops.aws-kms"

// keyARN is strict about the region, which becomes part of a host name.
var keyARN = regexp.MustCompile(`^arn:aws[a-z-]*:kms:([a-z]+(?:-[a-z]+)+-\d+):\d+:(?:key|alias)/.+$`)

type awsService struct {
	service

	mu sync.Mutex
	// base is the Secret's credentials, or the controller's once they were needed.
	base aws.CredentialsProvider
	// roles keeps the credentials of assumed roles from file to file.
	roles map[string]aws.CredentialsProvider
}

func (a *awsService) configure(data []byte) error {
	var entry struct {
		ID      string `yaml:"aws_access_key_id"`
		Secret  string `yaml:"aws_secret_access_key"`
		Session string `yaml:"aws_session_token"`
	}
	if yaml.Unmarshal(data, &entry) != nil || entry.ID == "" || entry.Secret == "" {
		return errors.New("it must be YAML with aws_access_key_id and aws_secret_access_key")
	}
	a.credentials.Add(entry.ID, entry.Secret, entry.Session)
	a.base = credentials.NewStaticCredentialsProvider(entry.ID, entry.Secret, entry.Session)
	return nil
}

// unwrap ignores the file's aws_profile, which would pick from the controller's files.
func (a *awsService) unwrap(ctx context.Context, key *sopskms.MasterKey) ([]byte, error) {
	match := keyARN.FindStringSubmatch(key.Arn)
	if match == nil {
		return nil, errors.New("this is not the ARN of a KMS key")
	}
	blob, err := base64.StdEncoding.DecodeString(key.EncryptedKey)
	if err != nil {
		return nil, errDamagedKey
	}
	// A Config that is filled by hand takes nothing from the environment.
	settings := aws.Config{Region: match[1], HTTPClient: a.client, RetryMaxAttempts: 2, Logger: logging.Nop{}}
	if settings.Credentials, err = a.provider(ctx, settings, key.Role); err != nil {
		return nil, err
	}
	answer, err := kms.NewFromConfig(settings).Decrypt(ctx, &kms.DecryptInput{
		KeyId:             &key.Arn,
		CiphertextBlob:    blob,
		EncryptionContext: aws.ToStringMap(key.EncryptionContext),
	})
	if err != nil {
		return nil, awsCause(err)
	}
	return answer.Plaintext, nil
}

// awsCause drops the request id, which would change the status at every retry.
func awsCause(err error) error {
	var answer interface {
		ErrorCode() string
		ErrorMessage() string
	}
	if errors.As(err, &answer) {
		return fmt.Errorf("%s: %s", answer.ErrorCode(), answer.ErrorMessage())
	}
	return err
}

func (a *awsService) provider(ctx context.Context, settings aws.Config, role string) (aws.CredentialsProvider, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.base == nil {
		if !a.useIdentity {
			return nil, errNoCredentials(awsEntry)
		}
		own, err := config.LoadDefaultConfig(ctx, config.WithDefaultRegion(settings.Region), config.WithLogger(logging.Nop{}))
		if err != nil {
			return nil, fmt.Errorf("loading the controller's AWS identity: %w", err)
		}
		a.base = own.Credentials
	}
	if role == "" {
		return a.base, nil
	}
	if a.roles == nil {
		a.roles = map[string]aws.CredentialsProvider{}
	}
	if a.roles[role] == nil {
		settings.Credentials = a.base
		a.roles[role] = aws.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(settings), role,
			func(o *stscreds.AssumeRoleOptions) { o.RoleSessionName = "sops@fairlead" }))
	}
	return a.roles[role], nil
}
