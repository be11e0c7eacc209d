export const FORMATS = [
  "markdown",
  "json",
  "junit",
  "sarif",
  "codequality",
  "github-review",
  "html",
  "otlp",
  "atif",
] as const;

export interface ReportFlags {
  format: (typeof FORMATS)[number];
  diff?: string;
  patch?: string;
}
