export const FORMATS = ["markdown", "json", "junit", "sarif", "github-review"] as const;

export interface ReportFlags {
  format: (typeof FORMATS)[number];
  diff?: string;
}
