// Every RPC of orrery.proto, for both transports. Define ORRERY_RPC, and
// include this file.
//
// form    Unary, StreamIn or StreamOut, whose messages REST joins into one JSON
//         object; or Download, a stream out that REST passes on as a file.
// access  kRun lets the run-only token in, as long as the request names no
//         stored data set.
// route   A {field} of the request is taken from the path.

ORRERY_RPC(StreamIn,  UploadDataset,     UploadDatasetRequest,     Dataset,               kRun,  "PUT /v1/datasets/{name}")
ORRERY_RPC(Unary,     GetDataset,        GetDatasetRequest,        Dataset,               kFull, "GET /v1/datasets/{name}")
ORRERY_RPC(Download,  DownloadDataset,   DownloadDatasetRequest,   DownloadDatasetResponse, kFull, "POST /v1/datasets/{name}:download")
ORRERY_RPC(Unary,     ListDatasets,      ListDatasetsRequest,      ListDatasetsResponse,  kFull, "GET /v1/datasets")
ORRERY_RPC(Unary,     DeleteDataset,     DeleteDatasetRequest,     DeleteDatasetResponse, kRun,  "DELETE /v1/datasets/{name}")

ORRERY_RPC(Unary,     Fit,               FitRequest,               Job,                   kFull, "POST /v1/models/{name}:fit")
ORRERY_RPC(Unary,     Sweep,             SweepRequest,             Job,                   kFull, "POST /v1/models:sweep")
ORRERY_RPC(Unary,     GetJob,            GetJobRequest,            Job,                   kFull, "GET /v1/jobs/{id}")
ORRERY_RPC(StreamOut, WatchJob,          WatchJobRequest,          Job,                   kFull, "GET /v1/jobs/{id}:watch")
ORRERY_RPC(Unary,     ListJobs,          ListJobsRequest,          ListJobsResponse,      kFull, "GET /v1/jobs")
ORRERY_RPC(Unary,     CancelJob,         CancelJobRequest,         Job,                   kFull, "POST /v1/jobs/{id}:cancel")

ORRERY_RPC(Unary,     GetModel,          GetModelRequest,          Model,                 kRun,  "GET /v1/models/{model}")
ORRERY_RPC(StreamOut, GetMesh,           GetModelRequest,          GetMeshResponse,       kRun,  "GET /v1/models/{model}:mesh")
ORRERY_RPC(Unary,     Locate,            LocateRequest,            LocateResponse,        kRun,  "POST /v1/models/{model}:locate")
ORRERY_RPC(Unary,     ListModels,        ListModelsRequest,        ListModelsResponse,    kRun,  "GET /v1/models")
ORRERY_RPC(Unary,     DeleteModel,       DeleteModelRequest,       DeleteModelResponse,   kFull, "DELETE /v1/models/{model}")
ORRERY_RPC(Unary,     SetAlias,          SetAliasRequest,          Model,                 kFull, "POST /v1/models/{model}:alias")
ORRERY_RPC(Download,  ExportModel,       ExportModelRequest,       ModelPart,             kFull, "GET /v1/models/{model}:export")
ORRERY_RPC(Download,  ExportProgram,     ExportProgramRequest,     ExportProgramResponse, kFull, "POST /v1/models/{model}:program")
ORRERY_RPC(StreamIn,  ImportModel,       ModelPart,                Model,                 kFull, "POST /v1/models/{name}:import")
ORRERY_RPC(StreamIn,  AttachEquation,    ModelPart,                Model,                 kFull, "POST /v1/models/{name}:attach")
ORRERY_RPC(Download,  Backup,            BackupRequest,            BackupResponse,        kFull, "GET /v1/backup")
ORRERY_RPC(StreamOut, Verify,            VerifyRequest,            VerifyResponse,        kFull, "POST /v1/store:verify")

ORRERY_RPC(StreamOut, Project,           ProjectRequest,           ProjectResponse,       kRun,  "POST /v1/models/{model}:project")
ORRERY_RPC(StreamOut, Forecast,          ForecastRequest,          ForecastResponse,      kRun,  "POST /v1/models/{model}:forecast")
ORRERY_RPC(StreamOut, Reconstruct,       ReconstructRequest,       ReconstructResponse,   kRun,  "POST /v1/models/{model}:reconstruct")
ORRERY_RPC(StreamOut, Propagate,         PropagateRequest,         PropagateResponse,     kRun,  "POST /v1/models/{model}:propagate")
ORRERY_RPC(StreamOut, Estimate,          EstimateRequest,          EstimateResponse,      kRun,  "POST /v1/models/{model}:estimate")
ORRERY_RPC(StreamOut, Sensors,           SensorsRequest,           SensorsResponse,       kRun,  "POST /v1/models/{model}:sensors")
ORRERY_RPC(StreamOut, Linearize,         LinearizeRequest,         LinearizeResponse,     kRun,  "POST /v1/models/{model}:linearize")
ORRERY_RPC(StreamOut, Differentiate,     DifferentiateRequest,     DifferentiateResponse, kRun,  "POST /v1/models/{model}:differentiate")
ORRERY_RPC(StreamOut, Evaluate,          EvaluateRequest,          EvaluateResponse,      kRun,  "POST /v1/models/{model}:evaluate")
ORRERY_RPC(Unary,     ComparePartitions, ComparePartitionsRequest, PartitionComparison,   kRun,  "POST /v1/models/{model}:compare")
ORRERY_RPC(Download,  Report,            ReportRequest,            ReportResponse,        kFull, "POST /v1/models:report")
