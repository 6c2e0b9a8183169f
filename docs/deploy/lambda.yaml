AWSTemplateFormatVersion: "2010-09-09"
Description: hepdeck on AWS Lambda, for one user. Whoever may invoke the function can run any code in it.

Parameters:
  Image:
    Type: String
    Description: The URI in ECR of the Containerfile's lambda target.
  FunctionName:
    Type: String
    Default: hepdeck
    AllowedPattern: "[A-Za-z0-9_-]{1,64}"
  Concurrency:
    Type: Number
    Default: 0
    MinValue: 0
    Description: Containers to reserve, which bounds the cost per second. 0 reserves none, as a new account must.
  CacheBucket:
    Type: String
    Default: ""
    AllowedPattern: "[a-z0-9.-]*"
    Description: The name of an existing bucket to use as an object cache, if any.

Conditions:
  Reserves: !Not [!Equals [!Ref Concurrency, 0]]
  HasCache: !Not [!Equals [!Ref CacheBucket, ""]]

Resources:
  Bucket:
    Type: AWS::S3::Bucket
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      LifecycleConfiguration:
        Rules:
          - Id: what-a-dead-supervisor-has-left
            Status: Enabled
            ExpirationInDays: 1

  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: 7

  Storage:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For the function and for its user.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject]
            Resource:
              - !Sub "${Bucket.Arn}/runs/*"
              - !If [HasCache, !Sub "arn:${AWS::Partition}:s3:::${CacheBucket}/*", !Ref AWS::NoValue]
          # Without this, S3 answers 403 for a missing object, and a cancelled task would go on.
          - Effect: Allow
            Action: s3:ListBucket
            Resource:
              - !GetAtt Bucket.Arn
              - !If [HasCache, !Sub "arn:${AWS::Partition}:s3:::${CacheBucket}", !Ref AWS::NoValue]

  Role:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: { Service: lambda.amazonaws.com }
            Action: sts:AssumeRole
      ManagedPolicyArns: [!Ref Storage]
      Policies:
        - PolicyName: logs
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt Logs.Arn

  Function:
    Type: AWS::Lambda::Function
    Properties:
      FunctionName: !Ref FunctionName
      PackageType: Image
      Code: { ImageUri: !Ref Image }
      Role: !GetAtt Role.Arn
      MemorySize: 2048 # a whole core comes with 1,769 MB
      Timeout: 900
      EphemeralStorage: { Size: 10240 }
      ReservedConcurrentExecutions: !If [Reserves, !Ref Concurrency, !Ref AWS::NoValue]
      LoggingConfig: { LogGroup: !Ref Logs }

  Invoking:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: For the function's user.
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [lambda:InvokeFunction, lambda:GetFunctionConfiguration]
            Resource: !GetAtt Function.Arn

Outputs:
  Bucket:
    Description: The cluster's bucket option.
    Value: !Sub "s3://${Bucket}"
  UserPolicies:
    Description: Attach both to the user.
    Value: !Join [" ", [!Ref Storage, !Ref Invoking]]
