#pragma once

#include <variant>

namespace hullscope::detail {

template <class Kernel>
struct Many;

/// Every kernel that the estimators launch. They are defined in host/kernels/, and each back end
/// instantiates all of them for its own teams. Clouds that are measured together share the launches
/// of those that are also listed as a `Many`.
using AnyKernel = std::variant<
    const struct SummariseColumns*, const struct MergeSummaries*, const struct GatherRows*,
    const struct CentreRows*, const struct StoreCoordinates*, const struct BoundByLists*,
    const struct RankNeighbours*, const struct EstimateLocalDimension*,
    const struct SumEstimatesByK*, const struct AverageOverNeighbours*,
    const struct ProfileDistances*, const struct FlagRepeats*, const struct MatchRows*,
    const struct InvertLengths*, const struct CentreAndStore*, const struct FindColumnGrids*,
    const struct SumSquaredSteps*, const struct CopyBytes*, const struct PackSmallScans*,
    const struct SelectSmallScans*, const Many<CopyBytes>*, const Many<SummariseColumns>*,
    const Many<MergeSummaries>*, const Many<GatherRows>*, const Many<CentreAndStore>*,
    const Many<RankNeighbours>*, const Many<EstimateLocalDimension>*, const Many<SumEstimatesByK>*,
    const Many<AverageOverNeighbours>*, const Many<ProfileDistances>*, const Many<FlagRepeats>*,
    const Many<MatchRows>*, const Many<InvertLengths>*, const Many<FindColumnGrids>*,
    const Many<SumSquaredSteps>*, const struct SumNeighbourPairs*, const struct DrawBallRows*,
    const struct GrowTrees*, const struct JoinForests*, const Many<SumNeighbourPairs>*,
    const Many<DrawBallRows>*, const Many<GrowTrees>*, const Many<JoinForests>*,
    const struct CountInBalls*, const struct FindFarthestRow*, const struct OfferRows*,
    const struct AdmitRows*, const struct AdvanceProjection*, const struct SearchSimplices*,
    const struct SubtractSupport*, const struct SolveNonNegative*, const struct PriceDifferences*,
    const struct AdvanceParticle*, const struct AnnealOnFacet*, const struct ResamplePopulation*,
    const struct CopyParticle*, const struct AdmitSites*, const struct LocateQuery*,
    const struct AdvanceWideProjection*, const struct RestoreLists*, const struct CountAbove*,
    const struct ReduceLocalScatter*>;

}  // namespace hullscope::detail
